#include "halo/gpu_tables.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace gshmem::impl::halo {
namespace {

detail::CellRuns runs_of(std::span<const uint64_t> indices) {
  size_t breaks = indices.size() | 1024;
  for (size_t i = 1; i < indices.size(); ++i) breaks |= indices[i] != indices[i - 1] + 1 ? i : 0;
  const int shift = std::countr_zero(breaks);
  uint64_t starts = 0;
  for (size_t i = 0; i < indices.size(); i += size_t{1} << shift) starts |= indices[i];
  return {static_cast<uint8_t>(shift), static_cast<uint8_t>(starts)};
}

// Opposite faces share cache lines, so their chunks should run at the same time. Returns each
// chunk's new number.
std::vector<uint32_t> sort_by_address(GpuTables& tables) {
  const std::vector<detail::HaloChunk> chunks = tables.chunks;
  const std::vector<uint64_t>& owned = tables.cells[halo_owned];
  std::vector<uint32_t> order(chunks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t number) {
    const uint64_t place = chunks[number].place[halo_owned];
    return place < owned.size() ? owned[place] : UINT64_MAX;
  });
  std::vector<uint32_t> numbers(order.size());
  for (uint32_t i = 0; i < order.size(); ++i) {
    tables.chunks[i] = chunks[order[i]];
    numbers[order[i]] = i;
  }
  return numbers;
}

}  // namespace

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
      detail::HaloChunk chunk{nullptr, nullptr, nullptr, {owned, ghosts}, {}, index, link.pe, {}};
      for (const HaloSide side : {halo_owned, halo_ghosts}) {
        const size_t first = std::min<size_t>(index * chunk_cells, chunk.link_cells[side]);
        const size_t count = std::min<size_t>(chunk_cells, chunk.link_cells[side] - first);
        chunk.place[side] = place[side] + first;
        chunk.runs[side] = runs_of(std::span(cells[side]).subspan(chunk.place[side], count));
      }
      chunks.push_back(chunk);
    }
    place = {place[0] + owned, place[1] + ghosts};
  }

  const std::vector<uint32_t> numbers = sort_by_address(*this);
  for (detail::HaloTerm& source : sources) source.chunk = numbers[source.chunk];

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
