// The list in GPU memory through which a team's kernels find the job's windows. Thread-safe.
#pragma once

#include <mutex>
#include <unordered_map>

#include "collective/topology.hpp"
#include "transport/ipc/gpu_transport.hpp"

namespace gshmem::impl {

class GpuWindows {
 public:
  // `head` is in GPU memory, and null.
  GpuWindows(const TopologyView& team, Device& device, GpuTransport& transport,
             const detail::Window** head)
      : team_(team), device_(device), transport_(transport), last_link_(head) {}
  GpuWindows(const GpuWindows&) = delete;
  GpuWindows& operator=(const GpuWindows&) = delete;
  ~GpuWindows();

  void add(const Region& window);
  void remove(const Region& window);

  // The members' bases, in GPU memory.
  [[nodiscard]] const uintptr_t* table_of(const Region& window) const;

 private:
  [[nodiscard]] size_t table_bytes() const;
  void grow();

  const TopologyView& team_;
  Device& device_;
  GpuTransport& transport_;

  mutable std::mutex mutex_;
  std::vector<void*> slabs_;
  // Each record is a detail::Window, then its two tables.
  std::unordered_map<const Region*, char*> records_;
  std::vector<char*> unused_;
  void* last_link_;
};

// Kernels cache a table of the members' bases as constants, so no two share a cache line.
inline size_t table_bytes_for(int n_pes) {
  return detail::round_up(n_pes * sizeof(uintptr_t), 256);
}

}  // namespace gshmem::impl
