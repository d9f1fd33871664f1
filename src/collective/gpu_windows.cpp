#include "collective/gpu_windows.hpp"

#include <algorithm>

namespace gshmem::impl {
namespace {

constexpr size_t head_bytes = 256;
constexpr size_t records_in_slab = 64;
static_assert(sizeof(detail::Window) <= head_bytes);

}  // namespace

GpuWindows::~GpuWindows() {
  for (void* slab : slabs_) device_.free(slab);
}

void GpuWindows::add(const Region& window) {
  const std::scoped_lock lock(mutex_);
  if (unused_.empty()) grow();
  char* const record = unused_.back();
  const size_t entries = table_bytes() / sizeof(uintptr_t);
  std::vector<uintptr_t> tables(2 * entries);
  for (int pe = 0; pe < team_.n_pes(); ++pe) {
    tables[pe] = detail::address_of(window.peers[team_.job_pe(pe)]);
    tables[entries + pe] = window.sizes[team_.job_pe(pe)];
  }
  auto* const bases = reinterpret_cast<uintptr_t*>(record + head_bytes);
  transport_.upload(bases, tables.data(), 2 * table_bytes());

  // The ranges go last, so that a running kernel never finds an address in half a record.
  const detail::Window whole{
      .own = {detail::address_of(window.base), window.extent},
      .beyond = {detail::address_of(window.beyond), window.beyond != nullptr ? window.capacity : 0},
      .peers = bases,
      .sizes = bases + entries,
      .alignment = static_cast<uint32_t>(window.alignment),
      .coherent = window.coherent ? 1U : 0U,
      .id = static_cast<uint64_t>(window.id),
      .next = nullptr};
  constexpr size_t ranges = offsetof(detail::Window, peers);
  transport_.upload(record + ranges, &whole.peers, offsetof(detail::Window, next) - ranges);
  records_.emplace(&window, record);
  unused_.pop_back();
  transport_.upload(record, &whole, ranges);
}

void GpuWindows::remove(const Region& window) {
  const std::scoped_lock lock(mutex_);
  const auto record = records_.extract(&window);
  if (record.empty()) return;
  unused_.push_back(record.mapped());
  const detail::Window none{};
  transport_.upload(record.mapped(), &none, offsetof(detail::Window, peers));
}

const uintptr_t* GpuWindows::table_of(const Region& window) const {
  const std::scoped_lock lock(mutex_);
  return reinterpret_cast<const uintptr_t*>(records_.at(&window) + head_bytes);
}

size_t GpuWindows::table_bytes() const { return table_bytes_for(team_.n_pes()); }

// A kernel may be walking the list, so it only ever grows.
void GpuWindows::grow() {
  const size_t bytes = head_bytes + 2 * table_bytes();
  if (records_.size() == slabs_.size() * records_in_slab) {
    slabs_.reserve(slabs_.size() + 1);
    slabs_.push_back(device_.allocate(records_in_slab * bytes));
  }
  char* start = detail::advance(slabs_.back(), records_.size() % records_in_slab * bytes);
  const detail::Window none{};
  transport_.upload(start, &none, sizeof none);
  transport_.upload(last_link_, &start, sizeof start);
  last_link_ = start + offsetof(detail::Window, next);
  unused_.push_back(start);
}

}  // namespace gshmem::impl
