#include "halo/gpu_tables.hpp"

namespace gshmem::impl::halo {

GpuTables::GpuTables(const Pattern& pattern, const detail::HaloHandle& plan)
    : cells{pattern.list(halo_owned), pattern.list(halo_ghosts)} {
  const size_t chunk_cells = size_t{1} << plan.chunk_shift;
  std::vector<detail::HaloTerm> sources;  // in the order of the owned cells
  for (std::array<uint64_t, 2> place{}; const Link& link : pattern.links) {
    const size_t owned = link.cells[halo_owned].size();
    const size_t ghosts = link.cells[halo_ghosts].size();
    for (size_t i = 0; i < owned; ++i) {
      sources.push_back({static_cast<uint32_t>(chunks.size() + i / chunk_cells),
                         static_cast<uint32_t>(i % chunk_cells)});
    }
    for (uint32_t index = 0; index * chunk_cells < std::max(owned, ghosts); ++index) {
      const size_t first = index * chunk_cells;
      chunks.push_back({nullptr,
                        nullptr,
                        nullptr,
                        {owned, ghosts},
                        {place[0] + std::min(first, owned), place[1] + std::min(first, ghosts)},
                        index,
                        link.pe});
    }
    place = {place[0] + owned, place[1] + ghosts};
  }

  // A counting sort, which keeps each target's terms in the order of the links.
  const Targets found = pattern.targets();
  targets.resize(found.cells.size() + 1);
  for (const uint64_t number : found.numbers) ++targets[number].first_term;
  for (size_t i = 0; i < found.cells.size(); ++i) {
    targets[i].cell = found.cells[i];
    targets[i + 1].first_term += targets[i].first_term;
  }
  terms.resize(sources.size());
  for (size_t i = sources.size(); i-- != 0;)
    terms[--targets[found.numbers[i]].first_term] = sources[i];
}

}  // namespace gshmem::impl::halo
