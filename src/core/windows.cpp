#include "core/windows.hpp"

#include <algorithm>

#include "core/job.hpp"

namespace gshmem::impl {
namespace {

using Offer = WindowMemory::Offer;

void check_one_space(const std::vector<Offer>& offers) {
  const auto first = std::ranges::find_if(offers, &Offer::bytes);
  const auto other = std::ranges::find_if(first, offers.end(), [&](const Offer& offer) {
    return offer.bytes != 0 && offer.space != first->space;
  });
  if (other == offers.end()) return;
  fail(GSHMEM_ERR_MISMATCH, "the PEs disagree: the buffer is ", name_of(first->space),
       " memory on PE ", first - offers.begin(), " and ", name_of(other->space), " memory on PE ",
       other - offers.begin());
}

}  // namespace

Window& Windows::create(void* buffer, size_t bytes, const Outcome& checked) {
  Offer mine{};
  world().barrier({Operation::window_create},
                  checked ? checked : attempt([&] { mine = describe(buffer, bytes); }));
  const std::vector<Offer> offers = world().allgather(mine);
  check_one_space(offers);

  std::map<RegionId, Window> made;
  world().agree(attempt([&] {
    const RegionId id = regions_.unused_id();
    made.try_emplace(id, job_, id, offers, world().my_pe());
  }));
  Window& window = made.begin()->second;
  if (window.region().space == GSHMEM_SPACE_GPU) {
    job_.attach_gpu();
    window.memory.share_gpu(gpu_.device(), gpu_.mapped_pes(), world());
  } else {
    window.memory.share_host(node_.link(), node_.mapped_pes(), world());
    if (window.region().is_ragged()) router_.require_local_network(world());
  }
  try {
    world().agree(attempt([&] { publish(window.region()); }));
    router_.expose_to_kernels({&window.region(), 0}, world());
  } catch (const std::exception&) {
    withdraw(window.region());
    throw;
  }
  all_.merge(made);
  return window;
}

void Windows::destroy(Window& window) {
  world().barrier(
      {.operation = Operation::window_destroy, .number = static_cast<int32_t>(window.region().id)});
  withdraw(window.region());
  window.memory.detach();
  // The buffer is handed back once no PE maps it any more.
  const auto ending = all_.extract(window.region().id);
  world().agree(Outcome{});
}

void Windows::detach() noexcept {
  for (auto& [id, window] : all_) window.memory.detach();
}

Offer Windows::describe(const void* buffer, size_t bytes) const {
  if (bytes == 0) return {};
  check_not_null(buffer, "buffer");
  checked_product(bytes, 1);
  if (regions_.overlaps(buffer, bytes)) {
    fail(GSHMEM_ERR_ARGUMENT, "the ", bytes, " bytes at ", buffer,
         " overlap a heap or another window of this job, and so are symmetric already");
  }
  const uintptr_t address = detail::address_of(buffer);
  if (gpu_.is_pinned(buffer)) {
    fail(GSHMEM_ERR_UNSUPPORTED, buffer,
         " is pinned host memory, which cannot be shared once the GPU holds its pages; allocate "
         "it in GSHMEM_SPACE_PINNED instead");
  }
  if (gpu_.kind_of(buffer) != MemoryKind::gpu) return {address, bytes, GSHMEM_SPACE_HOST, true};
  Sharing& own = gpu_.device().sharing();
  const GpuAllocation allocation = own.inspect(buffer);
  if (allocation.gpu != &own) {
    fail(GSHMEM_ERR_ARGUMENT, buffer, " lies on another GPU than this PE's, which is GPU ",
         gpu_.number());
  }
  return {address, bytes, GSHMEM_SPACE_GPU, allocation.coherent};
}

void Windows::publish(const Region& region) {
  regions_.add_window(region);
  if (region.space == GSHMEM_SPACE_GPU) teams_.add_gpu_region(region);
}

void Windows::withdraw(const Region& region) noexcept {
  if (region.space == GSHMEM_SPACE_GPU) teams_.remove_gpu_window(region);
  regions_.remove_window(region);
}

}  // namespace gshmem::impl
