#include "core/heaps.hpp"

#include <bit>

#include "core/job.hpp"

#include "transport/network/network.hpp"

namespace gshmem::impl {
namespace {

constexpr uint64_t no_block = UINT64_MAX;

gshmem_space_t space_of(Location location) { return location.region->space; }

}  // namespace

Heaps::Heaps(const Settings& settings, Regions& regions, Node& node, const Router& router,
             GpuBinding& gpu, Teams& teams)
    : settings_(settings),
      regions_(regions),
      node_(node),
      router_(router),
      gpu_(gpu),
      teams_(teams) {
  heaps_[GSHMEM_SPACE_HOST].emplace(GSHMEM_SPACE_HOST, regions,
                                    make_host_backing(node.take_host_memory()), settings.heap_size);
}

void Heaps::allocate(Operation operation, gshmem_space_t space, size_t bytes, size_t alignment,
                     void** block) {
  if (block != nullptr) *block = nullptr;
  // Take a host block before the barrier that compares the calls, which then is the only one.
  Heap& host = *heaps_[GSHMEM_SPACE_HOST];
  std::optional<Location> ahead;
  const Outcome checked = attempt([&] {
    check_not_null(block, "block");
    check_enum(space, GSHMEM_SPACE_PINNED, "space");
    if (!std::has_single_bit(alignment) || alignment > huge_page) {
      fail(GSHMEM_ERR_ARGUMENT, "the alignment is ", alignment,
           "; it must be a power of two, at most 2 MiB");
    }
    if (space != GSHMEM_SPACE_HOST || bytes == 0) return;
    const auto offset = host.allocate_locally(bytes, alignment);
    if (!offset) return;
    ahead = Location{&regions_[static_cast<RegionId>(space)], *offset};
    host.restore(*offset);
    if (operation == Operation::calloc) std::memset(ahead->address(), 0, bytes);
  });
  try {
    world().barrier({.operation = operation, .number = space, .size = bytes, .extra = alignment},
                    checked);
  } catch (const std::exception&) {
    if (ahead) host.undo(ahead->offset);
    throw;
  }
  if (ahead) *block = ahead->address();
  if (ahead || bytes == 0) return;
  const Location taken = take(space, bytes, alignment, 0, [&](char* start) {
    if (operation != Operation::calloc) return;
    if (space != GSHMEM_SPACE_GPU) return (void)std::memset(start, 0, bytes);
    router_.gpu()->zero(start, bytes);
    router_.complete();
  });
  *block = taken.address();
}

void Heaps::reallocate(gshmem_space_t space, size_t bytes, void** block) {
  std::optional<Location> old;
  const Outcome checked = attempt([&] {
    check_not_null(block, "block");
    check_enum(space, GSHMEM_SPACE_PINNED, "space");
    if (*block == nullptr) return;
    old = locate_block(*block);
    if (space_of(*old) == space) return;
    fail(GSHMEM_ERR_ARGUMENT, "the block is in the ", name_of(space_of(*old)), " space, not the ",
         name_of(space), " one");
  });
  world().barrier({.operation = Operation::realloc,
                   .number = space,
                   .size = bytes,
                   .extra = old ? old->offset : no_block},
                  checked);

  const Heap::Block was = old ? *heaps_[space]->find(old->offset) : Heap::Block{0, 1};
  const auto resize_in_place = [&](bool at_any_cost) {
    if (!old || bytes == 0 || !heaps_[space]->resize(old->offset, bytes, at_any_cost)) return false;
    publish(space);
    try {
      // No PE may access the new bytes before all have resized the block.
      world().agree(attempt([&] { heaps_[space]->restore(old->offset, was.bytes); }));
    } catch (const std::exception&) {
      heaps_[space]->resize(old->offset, was.bytes, true);
      publish(space);
      throw;
    }
    return true;
  };
  const auto keep_contents = [&](char* start) {
    if (old) router_.copy(start, *block, {std::min(was.bytes, bytes)});
  };
  if (resize_in_place(false)) return;
  void* moved = nullptr;
  try {
    if (bytes != 0) moved = take(space, bytes, was.alignment, was.bytes, keep_contents).address();
  } catch (const Error& error) {
    // A block that shrinks need not move.
    if (error.status() == GSHMEM_ERR_NO_MEMORY && resize_in_place(true)) return;
    throw;
  }
  if (old) give_back(*old);
  *block = moved;
}

void Heaps::free(void* block) {
  std::optional<Location> location;
  const Outcome checked = attempt([&] {
    if (block != nullptr) location = locate_block(block);
  });
  world().barrier({.operation = Operation::free,
                   .number = location ? space_of(*location) : 0,
                   .extra = location ? location->offset : no_block},
                  checked);
  if (location) give_back(*location);
}

void Heaps::detach_gpu() noexcept {
  if (heaps_[GSHMEM_SPACE_GPU]) heaps_[GSHMEM_SPACE_GPU]->detach();
}

Location Heaps::locate_block(const void* block) const {
  const auto location = regions_.find(block);
  if (!location || location->region->is_window() ||
      heaps_[space_of(*location)]->find(location->offset) == nullptr) {
    fail(GSHMEM_ERR_ARGUMENT, block,
         " is no block of this job's symmetric memory: it was never allocated, or has been freed");
  }
  return *location;
}

Heap& Heaps::heap_for(gshmem_space_t space, size_t first_request) {
  std::optional<Heap>& heap = heaps_[space];
  if (heap) return *heap;
  teams_.world().job().attach_gpu();
  Region& region = regions_[static_cast<RegionId>(space)];
  heap.emplace(space, regions_, open_backing(space, first_request), settings_.heap_size);
  node_.progress().run_or_fail_job([&] {
    gpu_.serve_kernels(space);
    teams_.add_gpu_region(region);
  });
  return *heap;
}

std::unique_ptr<Backing> Heaps::open_backing(gshmem_space_t space, size_t first_request) {
  Region& region = regions_[static_cast<RegionId>(space)];
  if (space == GSHMEM_SPACE_PINNED) {
    const HeapPlan plan{gpu_.device(), node_.mapped_pes(), gpu_.pins_in_place(),
                        settings_.heap_size, first_request};
    return open_pinned_backing(region, plan, node_.capacity(), node_.link(), world());
  }
  const HeapPlan plan{gpu_.device(), gpu_.mapped_pes(), settings_.gpu_heap_grows,
                      settings_.heap_size, first_request};
  return open_gpu_backing(region, plan, gpu_.identity(), node_.link(), world());
}

template <class Fill>
Location Heaps::take(gshmem_space_t space, size_t bytes, size_t alignment, size_t replaced,
                     Fill fill) {
  const Location block{&regions_[static_cast<RegionId>(space)],
                       heap_for(space, bytes).allocate(bytes, alignment, world(), replaced)};
  publish(space_of(block));
  try {
    router_.expose_to_kernels(block, world());
    world().agree(attempt([&] {
      heaps_[space]->restore(block.offset);
      fill(block.address());
    }));
  } catch (const std::exception&) {
    give_back(block);
    throw;
  }
  return block;
}

void Heaps::give_back(Location block) {
  heaps_[space_of(block)]->free(block.offset);
  publish(space_of(block));
}

void Heaps::publish(gshmem_space_t space) {
  if (space != GSHMEM_SPACE_HOST) return gpu_.publish_extents();
  // A NIC would go on using the discarded pages.
  if (router_.network() == nullptr || !router_.network()->has_rdma()) heaps_[space]->discard_gaps();
}

}  // namespace gshmem::impl
