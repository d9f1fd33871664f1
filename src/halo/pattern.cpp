#include "halo/pattern.hpp"

#include <algorithm>

namespace gshmem::impl::halo {

Flags::Flags(int sum, int allowed) : bits(sum) {
  const int refused = sum & ~(allowed | GSHMEM_HALO_FORTRAN | GSHMEM_HALO_GPU);
  if (refused == 0) return;
  fail(GSHMEM_ERR_ARGUMENT, "this call takes no flag ",
       refused == GSHMEM_HALO_NO_CORNERS ? "GSHMEM_HALO_NO_CORNERS"
       : refused == GSHMEM_HALO_SEPARATE ? "GSHMEM_HALO_SEPARATE"
                                         : concat(refused));
}

Signature signature_of_plan(Operation operation, int flags, int dims) {
  return {.operation = operation,
          .number = flags & ~GSHMEM_HALO_GPU,
          .size = static_cast<uint64_t>(dims)};
}

std::vector<uint64_t> Pattern::list(HaloSide side) const {
  std::vector<uint64_t> indices;
  for (const Link& link : links) link.cells[side].list_into(indices);
  return indices;
}

Targets Pattern::targets() const {
  Targets found{list(halo_owned), {}};
  found.numbers = found.cells;
  std::ranges::sort(found.cells);
  found.cells.erase(std::unique(found.cells.begin(), found.cells.end()), found.cells.end());
  for (uint64_t& cell : found.numbers) {
    cell = std::ranges::lower_bound(found.cells, cell) - found.cells.begin();
  }
  return found;
}

void Pattern::take_links(std::map<int, std::array<Cells, 2>> by_member) {
  for (auto& [pe, cells] : by_member) links.push_back({pe, std::move(cells)});
}

}  // namespace gshmem::impl::halo
