// This PE among the others of its node: their shared memory, and this PE's monitor and
// progress engine, which rest on the failure record in it.
#pragma once

#include <memory>
#include <optional>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/node_link.hpp"

#include "memory/scratch.hpp"
#include "monitor/monitor.hpp"
#include "progress/progress.hpp"

namespace gshmem::impl {

class Node {
 public:
  // Collective. Checks that the PEs go together, and opens the scratch and the host region.
  Node(Bootstrap& bootstrap, const Settings& settings, Regions& regions);

  [[nodiscard]] NodeLink& link() const { return *link_; }
  [[nodiscard]] Scratch& scratch() { return *scratch_; }
  [[nodiscard]] Monitor& monitor() { return *monitor_; }
  [[nodiscard]] Progress& progress() { return *progress_; }
  [[nodiscard]] const Progress& progress() const { return *progress_; }
  // Of each region of host memory.
  [[nodiscard]] size_t capacity() const { return capacity_; }
  [[nodiscard]] int my_pe() const { return my_pe_; }
  [[nodiscard]] int local_rank() const;
  [[nodiscard]] int first_pe() const { return link_->local_pes()[0]; }
  // Those whose host memory this PE maps, itself among them, in rising order.
  [[nodiscard]] const std::vector<int>& mapped_pes() const { return mapped_pes_; }
  // Equal for PEs that map each other's.
  [[nodiscard]] int mapping_group_of(int pe) const {
    return is_isolated_ ? pe : link_->identities()[pe].node;
  }
  [[nodiscard]] bool is_forked_copy() const;

  std::unique_ptr<SharedMemory> take_host_memory() { return std::move(host_memory_); }

  // From now on this PE's departure is no failure.
  void mark_finalized();

 private:
  void supervise_start(milliseconds timeout);
  void supervise_job();
  void start_engines(const Settings& settings, bool oversubscribed);

  int my_pe_;
  std::unique_ptr<NodeLink> link_;
  bool is_isolated_;
  std::vector<int> mapped_pes_;
  size_t capacity_ = 0;
  std::optional<Scratch> scratch_;
  std::unique_ptr<SharedMemory> host_memory_;
  std::optional<HostWatchdog> watchdog_;
  std::optional<Progress> progress_;
  std::optional<Monitor> monitor_;
  std::vector<Monitor::Watch> departures_;
};

}  // namespace gshmem::impl
