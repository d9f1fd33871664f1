// Whether a job has failed, and waiting in a way that notices.
#pragma once

#include <array>
#include <atomic>
#include <gshmem/device/layout.hpp>
#include <memory>
#include <string_view>

#include "support/backoff.hpp"
#include "support/error.hpp"
#include "support/long_wait.hpp"

namespace gshmem::impl {

// Why the host or a kernel refuses a word.
inline constexpr const char* not_coherent =
    "is in a window of coarse-grained GPU memory, which is coherent only between kernels; keep "
    "signals, atomics and awaited words in a heap or in fine-grained memory";

// One for each node, in memory that its PEs and their kernels share. Zero means healthy.
struct FailureRecord {
  detail::Alarm alarm;
  gshmem_status_t status;
  std::array<char, 1024> message;
};

// Work that advances only while some thread sees to it: the network's.
class Progress {
 public:
  virtual ~Progress() = default;

  // Returns at once, and says whether anything has happened.
  virtual bool drive() = 0;
  // The job has failed: tells the other nodes, and from then on touches no memory of the caller's.
  virtual void halt() noexcept = 0;
};

// Its copies stand for the same job.
class Health {
 public:
  // `oversubscribed`: the machine has more PEs than processors for them.
  Health(FailureRecord& record, bool oversubscribed, Watchdog& watchdog)
      : record_(&record),
        oversubscribed_(oversubscribed),
        shared_(std::make_shared<Shared>(watchdog)) {}

  [[nodiscard]] FailureRecord& record() const { return *record_; }
  [[nodiscard]] Watchdog& watchdog() const { return shared_->watchdog; }
  [[nodiscard]] bool is_oversubscribed() const { return oversubscribed_; }

  // Null takes it away.
  void attach(Progress* progress) const {
    shared_->progress.store(progress, std::memory_order_release);
  }
  // For a caller that polls by itself.
  bool drive() const {
    Progress* progress = shared_->progress.load(std::memory_order_acquire);
    return progress != nullptr && progress->drive();
  }

  [[nodiscard]] bool failed() const {
    return __atomic_load_n(&record_->alarm.state, __ATOMIC_RELAXED) != detail::Alarm::quiet;
  }

  void check() const {
    if (failed()) [[unlikely]] {
      throw_failure();
    }
  }

  // Fails the job on every PE. The first reason stands.
  void raise(gshmem_status_t status, std::string_view message) const;
  // Only once it has failed.
  [[nodiscard]] Error reason() const;
  void halt() const;

  // `describe` returns an Awaited, should the wait last. It is copied, so that a short wait need
  // not keep its variables in memory.
  template <class Done, class Describe>
  void wait_until(Done done, Describe describe) const {
    if (done()) return;
    LongWait wait;
    unsigned events = 0;
    for (Backoff backoff(oversubscribed_); !done();) {
      // What a PE sent before the failure still counts.
      if (failed() && !done()) throw_failure();
      Progress* progress = shared_->progress.load(std::memory_order_acquire);
      bool is_long = false;
      if (progress == nullptr) {
        is_long = backoff.pause();
      } else if (progress->drive()) {
        backoff = Backoff(oversubscribed_);
        is_long = ++events % 64 == 0;  // other traffic may keep it from ever napping
      } else {
        is_long = backoff.pause_after_poll();
      }
      if (is_long) review(wait, describe);
    }
  }

  // For a caller that polls by itself, after each nap.
  template <class Describe>
  __attribute__((cold, noinline)) void review(LongWait& wait, Describe describe) const {
    watchdog().review(wait, std::ref(describe));
  }

  // Runs steps that other PEs rely on. If they break off, the job fails instead of hanging.
  template <class Steps>
  void vital(int my_pe, Steps steps) const {
    try {
      steps();
    } catch (const std::exception& error) {
      raise(GSHMEM_ERR_ABORTED,
            concat("PE ", my_pe, " failed within a collective: ", error.what()));
      throw_failure();
    }
  }

 private:
  struct Shared {
    explicit Shared(Watchdog& given) : watchdog(given) {}
    std::atomic<Progress*> progress = nullptr;
    Watchdog& watchdog;
  };

  [[noreturn]] __attribute__((cold)) void throw_failure() const;

  FailureRecord* record_;
  bool oversubscribed_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace gshmem::impl
