// The tables through which kernels walk a plan: see <gshmem/device/halo_layout.hpp>.
#pragma once

#include "halo/pattern.hpp"

namespace gshmem::impl::halo {

struct GpuTables {
  // `plan` has its capacity and the size of its chunks. The chunks get no addresses yet.
  GpuTables(const Pattern& pattern, const detail::HaloHandle& plan);

  std::vector<detail::HaloChunk> chunks;
  std::array<std::vector<uint64_t>, 2> cells;
  std::vector<detail::HaloTarget> targets;  // and one more, for the end of the last one's terms
  std::vector<detail::HaloTerm> terms;
};

}  // namespace gshmem::impl::halo
