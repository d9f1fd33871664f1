// The memory behind a heap, which is committed and released by chunks.
#pragma once

#include <memory>
#include <string>

#include "gpu/driver.hpp"
#include "memory/peers.hpp"
#include "memory/shared_memory.hpp"

namespace gshmem::impl {

class Backing {
 public:
  virtual ~Backing() = default;

  // A chunk is a multiple of this.
  [[nodiscard]] virtual size_t granule() const { return huge_page; }
  // For an error message: what limits the heap's size.
  [[nodiscard]] virtual std::string limit() const = 0;

  // Collective. It succeeds on every PE or on none.
  virtual void commit(Range chunk, Peers& peers) = 0;
  virtual void release(Range chunk) noexcept = 0;
  // Only pageable memory can give up the pages of part of a chunk.
  [[nodiscard]] virtual size_t resident_bytes() const { return 0; }
  virtual void discard(Range /*unused*/) noexcept {}
  virtual void restore(Range /*unused*/) {}
  // Unmaps the other PEs' memory, which they may then free.
  virtual void detach() noexcept {}
};

// `memory` has been shared.
std::unique_ptr<Backing> make_host_backing(std::unique_ptr<SharedMemory> memory);

struct GpuHeapPlan {
  Device& device;
  const std::vector<int>& mapped_pes;  // whose GPU memory this PE maps, itself among them
  bool may_grow;
  size_t cap;  // these two give the size of a heap that cannot grow
  size_t first_request;
};

// These two are collective, open the region, and succeed on every PE or on none.
std::unique_ptr<Backing> open_pinned_backing(Region& region, size_t capacity, Device& device,
                                             NodeLink& link, const std::vector<int>& mapped_pes,
                                             Peers& peers);
std::unique_ptr<Backing> open_gpu_backing(Region& region, const GpuHeapPlan& plan, NodeLink& link,
                                          Peers& peers);

}  // namespace gshmem::impl
