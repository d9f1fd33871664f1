// Whether a job has failed, and why.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <gshmem/device/layout.hpp>
#include <optional>
#include <string_view>

#include "support/error.hpp"

namespace gshmem::impl {

// Why the host or a kernel refuses a word.
inline constexpr const char* not_coherent =
    "is in a window of coarse-grained GPU memory, which is coherent only between kernels; keep "
    "signals, atomics and awaited words in a heap or in fine-grained memory";

// One for each node, in memory that its PEs and their kernels share. Zero means healthy.
struct FailureRecord {
  detail::Alarm alarm;
  gshmem_status_t status;
  bool has_exit_code;
  int exit_code;
  std::array<char, 1024> message;
};

// What a PE shows its neighbours, in the first page of its scratch memory.
struct PeStatus {
  FailureRecord failure;  // that of the node's first PE is used
  std::atomic<bool> finalized;
  std::atomic<std::chrono::steady_clock::time_point> last_waiting;
  // The first PE's too: the hashes of recent reports of long waits, and their times.
  std::array<std::atomic<uint64_t>, 64> reports;
};

// A view of the record. It takes no lock.
class Failure {
 public:
  explicit Failure(FailureRecord& record) : record_(&record) {}

  [[nodiscard]] FailureRecord& record() const { return *record_; }

  [[nodiscard]] bool is_raised() const {
    return __atomic_load_n(&record_->alarm.state, __ATOMIC_RELAXED) != detail::Alarm::quiet;
  }
  // Fails the job on every PE. The first reason stands.
  void raise(gshmem_status_t status, std::string_view message,
             std::optional<int> exit_code = {}) const;

  // Only once it is raised.
  [[nodiscard]] Error reason() const;
  // Empty unless the reason is a global exit.
  [[nodiscard]] std::optional<int> exit_code() const;

 private:
  [[nodiscard]] bool await_reason() const;

  FailureRecord* record_;
};

}  // namespace gshmem::impl
