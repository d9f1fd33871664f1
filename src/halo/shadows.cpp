#include "halo/shadows.hpp"

#include "support/elements.hpp"

namespace gshmem::impl::halo {

Shadows::Shadows(const Pattern& pattern, GpuTransport& gpu, bool for_kernels)
    : gpu_(gpu), for_kernels_(for_kernels), ghosts_(list_of(pattern.list(halo_ghosts))) {
  Targets targets = pattern.targets();
  targets_ = list_of(std::move(targets.cells));
  if (for_kernels) {
    sent_ = list_of(pattern.list(halo_owned));
    return;
  }
  auto next = targets.numbers.begin();
  for (size_t first_ghost = 0; const Link& link : pattern.links) {
    const auto owned = static_cast<ptrdiff_t>(link.cells[halo_owned].size());
    const size_t ghosts = link.cells[halo_ghosts].size();
    links_.push_back({link.pe, {Cells({next, next + owned})}});
    if (ghosts != 0) links_.back().cells[halo_ghosts].append({first_ghost, ghosts});
    next += owned;
    first_ghost += ghosts;
  }
}

Shadows::List Shadows::list_of(std::vector<uint64_t> indices) const {
  List list{std::move(indices), {}};
  if (for_kernels_ || list.indices.empty()) return list;
  const size_t bytes = std::span(list.indices).size_bytes();
  Device& device = gpu_.device();
  list.on_gpu = {static_cast<char*>(device.allocate(bytes)),
                 [&device](char* memory) { device.free(memory); }};
  gpu_.upload(list.on_gpu.get(), list.indices.data(), bytes);
  return list;
}

void Shadows::replace(HaloField& field, HaloSide side, bool reduces) {
  const List& cells = side == halo_ghosts ? ghosts_ : for_kernels_ && !reduces ? sent_ : targets_;
  if (cells.indices.empty()) return;
  const Shadow shadow{field.arrays[side], take(checked_product(cells.indices.size(), field.stride)),
                      field.stride, &cells};
  if (side == halo_owned || reduces) move(shadow, false);
  if ((side == halo_owned) == reduces) results_.push_back(shadow);
  field.arrays[side] = shadow.copy;
  field.is_packed[side] = true;
}

void Shadows::write_back() const {
  for (const Shadow& shadow : results_) move(shadow, true);
}

char* Shadows::take(size_t bytes) {
  bytes = detail::round_up(bytes, 256);
  if (used_ + bytes > capacity_) {
    Device& device = gpu_.device();
    const size_t capacity = 2 * (capacity_ + bytes);
    buffers_.push_back({static_cast<char*>(device.allocate_pinned(capacity)),
                        [&device](char* memory) { device.free_pinned(memory); }});
    capacity_ = capacity;
    used_ = 0;
  }
  return buffers_.back().get() + std::exchange(used_, used_ + bytes);
}

void Shadows::move(const Shadow& shadow, bool to_array) const {
  const std::vector<uint64_t>& indices = shadow.cells->indices;
  if (for_kernels_) {
    const Slice field{shadow.array, shadow.cell_bytes, shadow.cell_bytes};
    return to_array ? scatter(field, shadow.copy, indices) : gather(shadow.copy, field, indices);
  }
  const auto* on_gpu = reinterpret_cast<const uint64_t*>(shadow.cells->on_gpu.get());
  const size_t most = INT32_MAX / shadow.cell_bytes;
  for (size_t first = 0; first < indices.size(); first += most) {
    const detail::CellList array{shadow.array, shadow.cell_bytes, on_gpu + first, {0, 1}};
    const detail::CellList copy{shadow.copy + first * shadow.cell_bytes, shadow.cell_bytes};
    gpu_.launch({}, CopyCells{to_array ? array : copy, to_array ? copy : array,
                              static_cast<unsigned>(std::min(most, indices.size() - first))});
  }
  gpu_.complete();
}

}  // namespace gshmem::impl::halo
