// What a benchmark program is made of: a job, and cases that are timed in batches. C++17.
//
//   int main(int argc, char** argv) {
//     GshmemJob job;
//     return run_suite(argc, argv, job, {{"put", "a put to PE 1", {8, 4096}, [&](size_t bytes) {
//       return Result{job.median_ns(trial_of_puts(job, bytes)), "ns", bytes};
//     }}});
//   }
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace gshmem::bench {

// The command line that gshmem-bench, its device programs and their twins share.
struct Options {
  std::vector<std::string> patterns;  // shell patterns of case names; none: every case
  std::vector<size_t> sizes;          // none: each case's own
  double seconds = 0.1;               // for each row
  bool csv = false;
  bool list = false;
  bool help = false;
  std::optional<std::string> device;  // "cuda", "hip", or empty for whichever suits the machine
};

// Throws std::invalid_argument.
Options parse_options(int argc, char** argv);
std::string usage(const std::string& program);

struct Result {
  double value = 0;  // lower is better
  std::string unit = "ns";
  size_t bytes_moved = 0;  // in `value` nanoseconds; 0 where a rate says nothing
  double peer_value = 0;   // that of another library, if the case runs one too
};

// Every PE runs the three steps of a batch, with barriers between them. PE 0's time counts.
struct Trial {
  std::function<void()> prepare;          // makes the last batch's data stale
  std::function<double(uint64_t n)> run;  // does n operations and returns their nanoseconds
  std::function<void(uint64_t n)> check;  // throws if the data is wrong
};

// The library under test, as far as timing needs it. Failures are exceptions.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  virtual void start() = 0;
  virtual void finish() = 0;
  virtual void abort(const char* reason) = 0;
  [[nodiscard]] virtual int me() const = 0;
  [[nodiscard]] virtual int n_pes() const = 0;
  virtual void barrier() = 0;
  // Collective: PE 0's `value`.
  virtual uint64_t value_of_first(uint64_t value) = 0;

  // Collective. The median time of one operation; 0 on PEs other than 0.
  double median_ns(const Trial& trial) { return medians_ns({trial}).front(); }
  // Likewise for trials whose batches alternate, so that they meet the same noise.
  std::vector<double> medians_ns(const std::vector<Trial>& trials);
  void set_seconds_per_trial(double seconds) { budget_ns_ = seconds * 1e9; }

 private:
  double budget_ns_ = 0;
};

struct Case {
  std::string name;
  std::string summary;
  std::vector<size_t> sizes;                // a case with one size keeps it whatever --sizes says
  std::function<Result(size_t bytes)> run;  // collective
};

// What PE 0 prints.
class Table {
 public:
  Table() = default;
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  virtual ~Table() = default;

  virtual void begin(bool csv, int n_pes) = 0;
  virtual void add_row(const std::string& name, size_t bytes, const Result& result) = 0;
  virtual void end() {}
};

constexpr int exit_usage = 2;

// Prints the error after the program's name.
void complain(const std::exception& error);

// Reads the command line, runs the chosen cases on 2 or more PEs, and returns the exit status.
int run_suite(int argc, char** argv, Job& job, const std::vector<Case>& cases);
int run_suite(int argc, char** argv, Job& job, const std::vector<Case>& cases, Table& table);

// A batch that takes `step` n times.
template <class Step>
auto repeated(Step step) {
  return [step](uint64_t n) {
    for (uint64_t i = 0; i < n; ++i) step();
  };
}

template <class Work>
double elapsed_ns(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace gshmem::bench
