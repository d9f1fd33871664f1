// The three heaps of a job, and the collective calls on them.
#pragma once

#include "core/teams.hpp"
#include "memory/heap.hpp"

namespace gshmem::impl {

class Heaps {
 public:
  Heaps(const Settings& settings, Regions& regions, Node& node, const Router& router,
        GpuBinding& gpu, Teams& teams);

  // `operation` is malloc, calloc or aligned_alloc. On failure `*block` is null.
  void allocate(Operation operation, gshmem_space_t space, size_t bytes, size_t alignment,
                void** block);
  // On failure `*block` stays as it was.
  void reallocate(gshmem_space_t space, size_t bytes, void** block);
  void free(void* block);

  // Unmaps the other PEs' GPU heaps.
  void detach_gpu() noexcept;

 private:
  [[nodiscard]] HostCollectives& world() const { return teams_.world().collectives(); }
  [[nodiscard]] Location locate_block(const void* block) const;
  // Collective. Opens the heap if this is its first use.
  Heap& heap_for(gshmem_space_t space, size_t first_request);
  std::unique_ptr<Backing> open_backing(gshmem_space_t space, size_t first_request);
  // Collective. `fill` gets the address of the new block, which is given back if any PE fails.
  template <class Fill>
  Location take(gshmem_space_t space, size_t bytes, size_t alignment, size_t replaced, Fill fill);
  void give_back(Location block);
  void publish(gshmem_space_t space);

  const Settings& settings_;
  Regions& regions_;
  Node& node_;
  const Router& router_;
  GpuBinding& gpu_;
  Teams& teams_;
  std::array<std::optional<Heap>, 3> heaps_;  // by space
};

}  // namespace gshmem::impl
