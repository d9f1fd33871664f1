// An interprocess event as counters in shared host memory, which streams write and wait for. C++17.
//
// Records on different streams are reached in any order, so each that is outstanding has a counter
// to itself. The memory is a System V segment: its id needs neither the maker's help nor its PID
// namespace, and the kernel frees it with its last user.
#pragma once

#include <sys/shm.h>

#include <atomic>
#include <cstring>
#include <random>
#include <thread>

#include "gpu/sharing.hpp"
#include "support/error.hpp"

namespace gshmem::impl {

class EventCounters {
 public:
  static constexpr size_t bytes = size_t{16} << 10;

  // A record has been reached once the word at this offset has at least the count.
  struct Record {
    size_t offset;
    uint64_t count;
  };

  EventCounters() : name_{std::random_device()(), shmget(IPC_PRIVATE, bytes, 0600)} {
    if (name_.segment < 0) fail_errno("cannot make an event (see sysctl kernel.shmmni)");
    const bool is_attached = attach();
    shmctl(name_.segment, IPC_RMID, nullptr);  // Linux still lets others attach it
    if (!is_attached) fail_errno("cannot make an event");
    shared_->token = name_.token;
  }

  explicit EventCounters(const IpcHandle& handle) {
    std::memcpy(&name_, handle.data(), sizeof name_);
    if (attach() && shared_->token == name_.token) return;
    if (shared_ != nullptr) shmdt(shared_);
    fail(GSHMEM_ERR_GPU,
         "cannot open another process's event: it must still exist, and belong to this user and "
         "IPC namespace");
  }

  EventCounters(const EventCounters&) = delete;
  EventCounters& operator=(const EventCounters&) = delete;
  ~EventCounters() { shmdt(shared_); }

  [[nodiscard]] void* start() const { return shared_; }

  [[nodiscard]] IpcHandle handle() const {
    IpcHandle handle{};
    std::memcpy(handle.data(), &name_, sizeof name_);
    return handle;
  }

  // `enqueue` has a stream write the count of the Record that it gets.
  template <class Enqueue>
  void record(Enqueue enqueue) {
    const uint64_t claimed = claim();
    const Record record = unpack(claimed);
    try {
      enqueue(record);
    } catch (const std::exception&) {
      shared_->counters[claimed % n_counters].reached = record.count;
      throw;
    }
    shared_->latest = claimed;
  }

  // The latest record, unless it has been reached.
  [[nodiscard]] std::optional<Record> outstanding() const {
    const uint64_t latest = shared_->latest;
    const Record record = unpack(latest);
    if (shared_->counters[latest % n_counters].reached >= record.count) return std::nullopt;
    return record;
  }

 private:
  struct Name {
    uint32_t token;  // tells the segment from a later one with its id
    int segment;
  };
  struct Counter {
    std::atomic<uint64_t> reached;
    std::atomic<uint64_t> claimed;
  };
  static constexpr size_t n_counters = bytes / sizeof(Counter) - 1;
  struct Shared {
    Counter counters[n_counters];
    std::atomic<uint64_t> latest;  // a count times n_counters, plus its counter's index
    uint64_t token;
  };

  static Record unpack(uint64_t packed) {
    return {packed % n_counters * sizeof(Counter), packed / n_counters};
  }

  bool attach() {
    shmid_ds status{};
    if (shmctl(name_.segment, IPC_STAT, &status) != 0 || status.shm_segsz != bytes) return false;
    void* start = shmat(name_.segment, nullptr, 0);
    if (reinterpret_cast<intptr_t>(start) != -1) shared_ = static_cast<Shared*>(start);
    return shared_ != nullptr;
  }

  // While all counters are in use it waits, as a launch on a full stream does.
  uint64_t claim() {
    for (size_t index = shared_->latest % n_counters, tries = 1;; ++tries) {
      index = (index + 1) % n_counters;
      Counter& counter = shared_->counters[index];
      uint64_t reached = counter.reached;
      if (counter.claimed.compare_exchange_strong(reached, reached + 1)) {
        return (reached + 1) * n_counters + index;
      }
      if (tries % n_counters == 0) std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }

  Name name_{};
  Shared* shared_ = nullptr;
};

}  // namespace gshmem::impl
