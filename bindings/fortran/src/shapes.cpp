#include "shapes.hpp"

namespace gshmem::impl::fortran {
namespace {

// The last dimension is unbounded, so every offset has a position.
Indices position_at(ptrdiff_t offset, std::span<const CFI_index_t> extents) {
  Indices position{};
  for (size_t dimension = 0; dimension + 1 < extents.size(); ++dimension) {
    position[dimension] = offset % extents[dimension];
    offset /= extents[dimension];
  }
  position[extents.size() - 1] = offset;
  return position;
}

ptrdiff_t offset_of(const Indices& position, std::span<const CFI_index_t> extents) {
  ptrdiff_t offset = 0;
  for (size_t dimension = extents.size(); dimension-- > 0;) {
    offset = offset * extents[dimension] + position[dimension];
  }
  return offset;
}

// The offset up to which two arrays are laid out alike. Their last extents do not matter to that.
size_t alike_bytes(std::span<const CFI_index_t> a, std::span<const CFI_index_t> b) {
  size_t bytes = 1;
  for (size_t dimension = 0; dimension + 1 < a.size(); ++dimension) {
    bytes *= std::min(a[dimension], b[dimension]);
    if (a[dimension] != b[dimension]) return bytes;
  }
  return SIZE_MAX;
}

}  // namespace

Shapes::Offer::Offer(const Array& buffer) {
  if (buffer.bytes() == 0) return;
  rank = buffer.rank();
  extents = buffer.extents();
  extents[0] *= static_cast<ptrdiff_t>(buffer.element_bytes());
}

Shapes::Shapes(const std::vector<Offer>& offers, int my_pe, size_t element_bytes)
    : rank_(offers[my_pe].rank),
      my_pe_(my_pe),
      element_bytes_(static_cast<ptrdiff_t>(element_bytes)) {
  const Offer& mine = offers[my_pe];
  bool uneven = false;
  for (const Offer& offer : offers) {
    if (offer.rank == 0) continue;
    if (offer.rank != mine.rank) return;
    uneven = uneven || offer.extents != mine.extents;
  }
  if (!uneven) return;
  for (const Offer& offer : offers) {
    const Extents theirs(offer.extents.data(), rank_);
    extents_.insert(extents_.end(), theirs.begin(), theirs.end());
    if (offer.rank == 0) continue;
    common_bytes_ = std::min(common_bytes_, alike_bytes(theirs, {mine.extents.data(), rank_}));
  }
}

ptrdiff_t Shapes::relocate(CFI_cdesc_t& section, ptrdiff_t offset, int pe, const char* name) const {
  const Extents mine = on(my_pe_);
  const Extents theirs = on(pe);
  const Indices first = position_at(offset, mine);
  const ptrdiff_t their_offset = offset_of(first, theirs);

  // The box that holds the section: from `begin`, and up to but not including `end`.
  Indices begin = first;
  Indices end = first;
  for (CFI_index_t& index : end) ++index;
  end[0] += static_cast<ptrdiff_t>(section.elem_len) - 1;
  for (CFI_dim_t& axis : std::span(&section.dim[0], section.rank)) {
    if (axis.extent < 2) continue;
    const Indices second = position_at(offset + axis.sm, mine);
    for (size_t dimension = 0; dimension < rank_; ++dimension) {
      const ptrdiff_t reach = (axis.extent - 1) * (second[dimension] - first[dimension]);
      (reach < 0 ? begin : end)[dimension] += reach;
    }
    if (alike_bytes(mine, theirs) != SIZE_MAX) axis.sm = offset_of(second, theirs) - their_offset;
  }

  // A pointer of another shape may run on from one column into the next.
  for (size_t dimension = 0; dimension + 1 < rank_; ++dimension) {
    if (begin[dimension] >= 0 && end[dimension] <= mine[dimension]) continue;
    if (alike_bytes(mine, theirs) == SIZE_MAX) return offset;
    refuse(name, " is no section of its window's array, which has the shape ", text(mine.data()),
           " here but ", text(theirs.data()), " on PE ", pe);
  }
  if (!std::equal(theirs.begin(), theirs.end(), end.begin(), std::greater_equal())) {
    refuse(name, " needs an array of at least the shape ", text(end.data()), ", but that of PE ",
           pe, " in the window has the shape ", text(theirs.data()));
  }
  return their_offset;
}

bool Shapes::reshape(CFI_cdesc_t& array, int pe) const {
  const Offer given(Array(&array, ""));
  if (!std::ranges::equal(Extents(given.extents.data(), array.rank), on(my_pe_))) return false;
  auto stride = static_cast<ptrdiff_t>(array.elem_len);
  for (size_t dimension = 0; dimension < rank_; ++dimension) {
    CFI_dim_t& axis = (&array.dim[0])[dimension];
    axis.extent = dimension == 0 ? on(pe)[0] / stride : on(pe)[dimension];
    axis.sm = stride;
    stride *= axis.extent;
  }
  return true;
}

std::string Shapes::text(const CFI_index_t* extents) const {
  std::string list = concat("(", (extents[0] + element_bytes_ - 1) / element_bytes_);
  for (size_t dimension = 1; dimension < rank_; ++dimension) {
    list += concat(", ", extents[dimension]);
  }
  return list + ")";
}

}  // namespace gshmem::impl::fortran
