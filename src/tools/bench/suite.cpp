#include "suite.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <utility>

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

class Medians final : public Table {
 public:
  void begin(bool csv, int n_pes) override {
    csv_ = csv;
    n_pes_ = n_pes;
    if (csv_) return (void)std::puts("case,pes,bytes,value,unit,gb_per_s");
    std::printf("%-28s %4s %10s %14s %10s\n", "case", "PEs", "size", "median", "GB/s");
  }

  void add_row(const std::string& name, size_t bytes, const Result& result) override {
    if (csv_) {
      std::printf("%s,%d,%zu,%.2f,%s,", name.c_str(), n_pes_, bytes, result.value,
                  result.unit.c_str());
    } else {
      const bool in_us = result.unit == "ns" && result.value >= 1e3;
      std::printf("%-28s %4d %10s %10.2f %-3s", name.c_str(), n_pes_,
                  bytes > 0 ? impl::size_text(bytes).c_str() : "-",
                  in_us ? result.value / 1e3 : result.value, in_us ? "us" : result.unit.c_str());
    }
    if (result.bytes_moved > 0) {
      std::printf("%*.2f", csv_ ? 0 : 11, static_cast<double>(result.bytes_moved) / result.value);
    }
    std::puts("");
  }

 private:
  bool csv_ = false;
  int n_pes_ = 0;
};

// The batches of one trial. After one that warms up, they double until they are long enough to
// count as samples.
class Sampler {
 public:
  explicit Sampler(double budget_ns) : budget_ns_(budget_ns) {}

  [[nodiscard]] bool is_done() const { return operations_ == 0; }

  void run_batch(Job& job, const Trial& trial) {
    double run_ns = 0;
    const double whole_ns = elapsed_ns([&] {
      trial.prepare();
      job.barrier();
      run_ns = trial.run(operations_);
      job.barrier();
      trial.check(operations_);
    });
    if (std::exchange(is_warm_, true) && job.me() == 0) record(run_ns, whole_ns);
    operations_ = job.value_of_first(operations_);
  }

  double median_ns() {
    std::ranges::sort(samples_);
    return samples_.empty() ? 0 : samples_[samples_.size() / 2];
  }

 private:
  void record(double run_ns, double whole_ns) {
    constexpr size_t most_samples = 31;
    constexpr size_t fewest_samples = 3;
    constexpr double shortest_ns = 20e3;  // keeps the clock's cost negligible, also over budget
    const double batch_ns = budget_ns_ / (2 * most_samples);
    spent_ns_ += whole_ns;
    const bool late = spent_ns_ > budget_ns_;
    if (!samples_.empty() || run_ns >= std::max(late ? 0 : batch_ns, shortest_ns)) {
      samples_.push_back(run_ns / static_cast<double>(operations_));
    } else {
      operations_ *= 2;
    }
    if (samples_.size() >= (late ? fewest_samples : most_samples)) operations_ = 0;
  }

  double budget_ns_;
  double spent_ns_ = 0;
  uint64_t operations_ = 1;  // in the next batch
  bool is_warm_ = false;
  std::vector<double> samples_;
};

void run_cases(const Options& options, Job& job, const std::vector<Case>& cases, Table& table) {
  if (job.n_pes() < 2) {
    throw std::runtime_error("the cases need 2 or more PEs: use a launcher, as in gshmem-run -n 2");
  }
  job.set_seconds_per_trial(options.seconds);
  if (job.me() == 0) table.begin(options.csv, job.n_pes());
  for (const Case& entry : cases) {
    const bool own_sizes = options.sizes.empty() || entry.sizes.size() == 1;
    for (const size_t bytes : own_sizes ? entry.sizes : options.sizes) {
      try {
        const Result result = entry.run(bytes);
        if (job.me() == 0) table.add_row(entry.name, bytes, result);
        (void)std::fflush(stdout);
      } catch (const std::exception& error) {
        throw std::runtime_error(entry.name + ", " + std::to_string(bytes) +
                                 " bytes: " + error.what());
      }
    }
  }
  if (job.me() == 0) table.end();
}

}  // namespace

std::vector<double> Job::medians_ns(const std::vector<Trial>& trials) {
  std::vector<Sampler> samplers(trials.size(), Sampler(budget_ns_));
  while (!std::ranges::all_of(samplers, &Sampler::is_done)) {
    for (size_t i = 0; i < trials.size(); ++i) {
      if (!samplers[i].is_done()) samplers[i].run_batch(*this, trials[i]);
    }
  }
  std::vector<double> medians(trials.size());
  std::ranges::transform(samplers, medians.begin(), &Sampler::median_ns);
  return medians;
}

void complain(const std::exception& error) {
  (void)std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.what());
}

int run_suite(int argc, char** argv, Job& job, const std::vector<Case>& cases) {
  Medians table;
  return run_suite(argc, argv, job, cases, table);
}

int run_suite(int argc, char** argv, Job& job, const std::vector<Case>& cases, Table& table) {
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
    run_cases(options, job, chosen, table);
    job.finish();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    complain(error);
    job.abort(error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace gshmem::bench
