// Carries out the network's operations on this PE's GPU memory: it stages their data in pinned
// memory, and turns them into work items. It takes every operation at once, and finishes them in
// order.
#pragma once

#include <deque>

#include "transport/network/copy_launcher.hpp"
#include "transport/op.hpp"

namespace gshmem::impl::net {

class GpuStager {
 public:
  // Its operations are numbered from 1.
  using Serial = uint64_t;
  // Runs in a poll, once its operation is done. It gets what the operation has fetched, dense.
  using Then = std::function<void(const char* fetched)>;

  void attach(std::unique_ptr<CopyLauncher> launcher) { launcher_ = std::move(launcher); }
  // Null until then.
  [[nodiscard]] const CopyLauncher* launcher() const { return launcher_.get(); }

  // `address` stands for the operation's target. Its data is dense, fits a message, and may be
  // reused at once.
  Serial submit(const Op& op, char* address, Then then = nullptr);
  // To or from a bounce buffer, after the operations so far.
  Serial copy(char* dest, char* source, size_t bytes, Then then = nullptr);
  // An operation that does nothing.
  Serial after_all(Then then) { return copy(nullptr, nullptr, 0, std::move(then)); }
  // The next operation comes after those so far.
  void fence() { is_fenced_ = true; }

  [[nodiscard]] Serial last() const { return submitted_; }
  [[nodiscard]] bool is_done(Serial serial) const { return serial <= finished_; }
  [[nodiscard]] bool is_idle() const { return is_done(submitted_); }

  // Returns whether an operation has finished.
  bool poll();
  void dispatch() {
    if (!is_idle()) launcher_->dispatch();
  }
  // The job has failed: drops what has not begun, and gives the GPU a moment for the rest.
  void halt();

 private:
  struct Work {
    Op op;
    char* address;
    bool is_staged;     // through the arena
    bool starts_phase;  // work items run side by side within a phase, and phases in order
    Then then;
    std::vector<char> data{};  // these two while it waits for room
    std::vector<size_t> indices{};
  };
  struct Running {
    uint64_t items;  // the launcher's count, once it is done
    const char* fetched;
    Then then;
  };

  Serial enqueue(Work work);
  bool try_start(Work& work);
  // `local` stands for the operation's local buffer.
  void move_blocks(const Op& op, char* target, char* local);
  void add_updates(const Op& op, char* target, detail::Change* changes);

  std::unique_ptr<CopyLauncher> launcher_;
  size_t arena_used_ = 0;  // it fills from the start, and is empty again when nothing runs
  std::deque<Work> waiting_;
  std::deque<Running> running_;
  Serial submitted_ = 0;
  Serial finished_ = 0;
  bool is_fenced_ = false;
};

}  // namespace gshmem::impl::net
