// This PE among the others of its node: their shared memory, and the watch on their lives.
#pragma once

#include <memory>
#include <optional>
#include <thread>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/node_link.hpp"
#include "core/host_watchdog.hpp"
#include "memory/scratch.hpp"

namespace gshmem::impl {

class Node {
 public:
  // Collective. Checks that the PEs go together, and opens the scratch and the host region.
  Node(Bootstrap& bootstrap, const Settings& settings, Regions& regions);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  ~Node();

  [[nodiscard]] NodeLink& link() const { return *link_; }
  [[nodiscard]] Scratch& scratch() { return *scratch_; }
  [[nodiscard]] const Health& health() const { return *health_; }
  [[nodiscard]] const HostWatchdog& watchdog() const { return watchdog_; }
  // Of each region of host memory.
  [[nodiscard]] size_t capacity() const { return capacity_; }
  [[nodiscard]] int my_pe() const { return my_pe_; }
  [[nodiscard]] int local_rank() const;
  [[nodiscard]] int first_pe() const { return link_->local_pes()[0]; }
  // Those whose host memory this PE maps, itself among them, in rising order.
  [[nodiscard]] const std::vector<int>& mapped_pes() const { return mapped_pes_; }
  // Equal for PEs that map each other's.
  [[nodiscard]] int island_of(int pe) const {
    return is_isolated_ ? pe : link_->identities()[pe].node;
  }
  [[nodiscard]] bool is_forked_copy() const;

  std::unique_ptr<SharedMemory> take_host_memory() { return std::move(host_memory_); }

  // From now on this PE's departure is no failure.
  void sign_off();

 private:
  void supervise_start(milliseconds timeout);
  void supervise_job();
  void start_watching();
  void stop_watching();
  void watch();

  int my_pe_;
  std::unique_ptr<NodeLink> link_;
  bool is_isolated_;
  std::vector<int> mapped_pes_;
  size_t capacity_ = 0;
  std::optional<Scratch> scratch_;
  std::unique_ptr<SharedMemory> host_memory_;
  HostWatchdog watchdog_;
  std::optional<Health> health_;
  std::thread watcher_;
};

}  // namespace gshmem::impl
