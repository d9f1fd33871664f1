#include "suite.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "support/text.hpp"

namespace gshmem::bench {
namespace {

std::vector<Case> choose(const std::vector<Case>& cases, const std::vector<std::string>& patterns) {
  std::vector<bool> wanted(cases.size(), patterns.empty());
  for (const std::string& pattern : patterns) {
    bool found = false;
    for (size_t i = 0; i < cases.size(); ++i) {
      if (fnmatch(pattern.c_str(), cases[i].name.c_str(), 0) == 0) wanted[i] = found = true;
    }
    if (!found) throw std::invalid_argument("no case matches \"" + pattern + "\"; see --list");
  }
  std::vector<Case> chosen;
  for (size_t i = 0; i < cases.size(); ++i) {
    if (wanted[i]) chosen.push_back(cases[i]);
  }
  return chosen;
}

void print_heading(bool csv) {
  if (csv) return (void)std::puts("case,pes,bytes,value,unit,gb_per_s");
  std::printf("%-28s %4s %10s %14s %10s\n", "case", "PEs", "size", "median", "GB/s");
}

void print_row(bool csv, const std::string& name, int n_pes, size_t bytes, const Result& result) {
  if (csv) {
    std::printf("%s,%d,%zu,%.2f,%s,", name.c_str(), n_pes, bytes, result.value,
                result.unit.c_str());
  } else {
    const bool in_us = result.unit == "ns" && result.value >= 1e3;
    std::printf("%-28s %4d %10s %10.2f %-3s", name.c_str(), n_pes,
                bytes > 0 ? impl::size_text(bytes).c_str() : "-",
                in_us ? result.value / 1e3 : result.value, in_us ? "us" : result.unit.c_str());
  }
  if (result.bytes_moved > 0) {
    std::printf("%*.2f", csv ? 0 : 11, static_cast<double>(result.bytes_moved) / result.value);
  }
  std::puts("");
  (void)std::fflush(stdout);
}

void run_cases(const Options& options, Job& job, const std::vector<Case>& cases) {
  if (job.n_pes() < 2) {
    throw std::runtime_error("the cases need 2 or more PEs: use a launcher, as in gshmem-run -n 2");
  }
  job.set_seconds_per_trial(options.seconds);
  if (job.me() == 0) print_heading(options.csv);
  for (const Case& entry : cases) {
    const bool own_sizes = options.sizes.empty() || entry.sizes.size() == 1;
    for (const size_t bytes : own_sizes ? entry.sizes : options.sizes) {
      try {
        const Result result = entry.run(bytes);
        if (job.me() == 0) print_row(options.csv, entry.name, job.n_pes(), bytes, result);
      } catch (const std::exception& error) {
        throw std::runtime_error(entry.name + ", " + std::to_string(bytes) +
                                 " bytes: " + error.what());
      }
    }
  }
}

}  // namespace

// After one batch that warms up, batches double until they are long enough to count as samples.
double Job::median_ns(const Trial& trial) {
  constexpr size_t most_samples = 31;
  constexpr size_t fewest_samples = 3;
  constexpr double shortest_ns = 20e3;  // keeps the cost of the clock negligible, also over budget
  const double batch_ns = budget_ns_ / (2 * most_samples);
  std::vector<double> samples;
  double spent_ns = 0;
  bool warm = false;
  for (uint64_t n = 1; n > 0; warm = true) {
    double run_ns = 0;
    const double whole_ns = elapsed_ns([&] {
      trial.prepare();
      barrier();
      run_ns = trial.run(n);
      barrier();
      trial.check(n);
    });
    if (warm && me() == 0) {
      spent_ns += whole_ns;
      const bool late = spent_ns > budget_ns_;
      if (!samples.empty() || run_ns >= std::max(late ? 0 : batch_ns, shortest_ns)) {
        samples.push_back(run_ns / static_cast<double>(n));
      } else {
        n *= 2;
      }
      if (samples.size() >= (late ? fewest_samples : most_samples)) n = 0;
    }
    n = value_of_first(n);
  }
  std::sort(samples.begin(), samples.end());
  return samples.empty() ? 0 : samples[samples.size() / 2];
}

void complain(const std::exception& error) {
  (void)std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.what());
}

int run_suite(int argc, char** argv, Job& job, const std::vector<Case>& cases) {
  Options options;
  std::vector<Case> chosen;
  try {
    options = parse_options(argc, argv);
    chosen = choose(cases, options.patterns);
  } catch (const std::exception& error) {
    complain(error);
    return exit_usage;
  }
  if (options.help) {
    std::printf("%s", usage(program_invocation_short_name).c_str());
    return EXIT_SUCCESS;
  }
  if (options.list) {
    for (const Case& entry : chosen) {
      std::printf("%-28s %s\n", entry.name.c_str(), entry.summary.c_str());
    }
    return EXIT_SUCCESS;
  }
  try {
    job.start();
    run_cases(options, job, chosen);
    job.finish();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    complain(error);
    job.abort(error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace gshmem::bench
