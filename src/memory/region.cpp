#include "memory/region.hpp"

#include <algorithm>
#include <bit>
#include <gshmem/detail/compiler.hpp>

#include "memory/shared_pages.hpp"
#include "support/elements.hpp"

namespace gshmem::impl {

using detail::address_of;

namespace {

// Slices end at aligned addresses, so that no word lies in two.
Range slice_at(Location location) {
  constexpr size_t slice = size_t{64} << 20;
  const size_t past_start = (address_of(location.region->base) + location.offset) % slice;
  const size_t start = location.offset - std::min(past_start, location.offset);
  const size_t end =
      std::min<size_t>(location.offset + (slice - past_start), location.region->extent);
  return {start, end - start};
}

}  // namespace

bool Region::was_freed(Range range) const { return pages != nullptr && !pages->still_has(range); }

Regions::Regions() {
  for (uint16_t id = 0; Region & region : regions_) region.id = RegionId{id++};
  (*this)[RegionId::gpu].space = GSHMEM_SPACE_GPU;
  (*this)[RegionId::pinned].space = GSHMEM_SPACE_PINNED;
}

const Region* Regions::with_id(RegionId id) const {
  return id < RegionId::first_window ? &(*this)[id] : by_id_.find(static_cast<size_t>(id)).object;
}

void Regions::add_window(const Region& window) {
  const std::scoped_lock lock(mutex_);
  add_id(window_ids_, window);
  by_address_.insert(address_of(window.base), window.extent, window);
  if (window.beyond == nullptr) return;
  by_address_.insert(address_of(window.beyond), window.capacity, window);
}

void Regions::remove_window(const Region& window) noexcept {
  by_address_.erase(window);
  remove_id(window_ids_, window);
}

void Regions::add_private(Region& region) {
  const std::scoped_lock lock(mutex_);
  region.id = private_ids_.unused();
  add_id(private_ids_, region);
}

void Regions::remove_private(const Region& region) noexcept { remove_id(private_ids_, region); }

RegionId Regions::Ids::unused() const {
  if (!returned.empty()) return returned.back();
  if (ever_used < most) return static_cast<RegionId>(static_cast<size_t>(first) + ever_used);
  fail(GSHMEM_ERR_NO_MEMORY, "the job already has ", most, what, ", which is the most");
}

// The region has the id that unused() gives.
void Regions::add_id(Ids& ids, const Region& region) {
  ids.returned.reserve(std::bit_ceil(ids.ever_used + 1));
  by_id_.insert(static_cast<size_t>(region.id), 1, region);
  if (ids.returned.empty()) {
    ++ids.ever_used;
  } else {
    ids.returned.pop_back();
  }
}

void Regions::remove_id(Ids& ids, const Region& region) noexcept {
  if (with_id(region.id) != &region) return;
  {
    const std::scoped_lock lock(mutex_);
    by_id_.erase(region);
  }
  tell_watcher(region.id, {0, SIZE_MAX});
  const std::scoped_lock lock(mutex_);
  ids.returned.push_back(region.id);
}

void Regions::add_chunk(RegionId heap, Range chunk) {
  const std::scoped_lock lock(mutex_);
  chunks_[{heap, chunk.offset}] = chunk.bytes;
}

void Regions::remove_chunk(RegionId heap, Range chunk) noexcept {
  {
    const std::scoped_lock lock(mutex_);
    chunks_.erase({heap, chunk.offset});
  }
  tell_watcher(heap, chunk);
}

std::optional<Range> Regions::chunk_at(Location location) const {
  const auto [region, offset] = location;
  if (region->is_window()) {
    if (offset >= region->extent) return std::nullopt;
    return region->space == GSHMEM_SPACE_HOST ? slice_at(location) : Range{0, region->extent};
  }
  const std::scoped_lock lock(mutex_);
  auto after = chunks_.upper_bound({region->id, offset});
  if (after == chunks_.begin()) return std::nullopt;
  const auto& [start, bytes] = *--after;
  if (start.first != region->id || offset - start.second >= bytes) return std::nullopt;
  return Range{start.second, bytes};
}

void Regions::watch(Watcher watcher) {
  const std::scoped_lock lock(mutex_);
  watcher_ = std::move(watcher);
}

void Regions::tell_watcher(RegionId id, Range range) const noexcept {
  std::unique_lock lock(mutex_);
  const Watcher watcher = watcher_;
  lock.unlock();
  if (watcher) watcher(id, range);
}

bool Regions::overlaps(const void* address, size_t bytes) const {
  const uintptr_t start = address_of(address);
  const auto overlaps_heap = [&](const Region& heap) {
    return address_of(heap.base) < start + bytes && start < address_of(heap.base) + heap.capacity;
  };
  return bytes != 0 &&
         (std::ranges::any_of(regions_, overlaps_heap) || by_address_.overlaps(start, bytes));
}

void Regions::refuse(const void* address, size_t bytes, int pe, const char* name) const {
  if (address == nullptr) fail(GSHMEM_ERR_ARGUMENT, name, " is NULL, not a symmetric address");
  const auto start = find(address);
  if (!start) {
    fail(GSHMEM_ERR_ARGUMENT, name, " (", address, ") is not in the job's symmetric memory");
  }
  if (start->region->is_window()) {
    fail(GSHMEM_ERR_ARGUMENT, name, " spans ", bytes, " bytes from offset ", start->offset,
         " of a window that has ", Location{start->region, 0}.room_on(pe), " bytes on ",
         pe == here ? "this PE" : concat("PE ", pe));
  }
  fail(GSHMEM_ERR_ARGUMENT, name, " spans ", bytes, " bytes from ", address, ", but the symmetric ",
       name_of(start->region->space), " memory ends after ", start->room_on(pe));
}

}  // namespace gshmem::impl
