// Messages about halo exchanges, which the host and kernels share.
#pragma once

#include <gshmem/detail/halo.hpp>

#include "support/elements.hpp"
#include "support/long_wait.hpp"

namespace gshmem::impl {

inline Awaited halo_exchange_of(int job_pe) { return {{job_pe}, " to start a halo exchange"}; }

// The flags are two HaloCalls.
inline std::string describe_halo_difference(uint64_t a, int pe_of_a, uint64_t b, int pe_of_b) {
  const auto text_of = [](uint64_t flag) {
    const auto call = detail::bit_cast<detail::HaloCall>(flag);
    const auto op = static_cast<gshmem_reduce_op_t>(detail::op_of(call));
    return concat(call.reduction == 0 ? "exchanges " : "takes the " + name_of(op) + " of ",
                  int{call.n_fields}, call.n_fields == 1 ? " field" : " fields", " with ",
                  call.cell_bytes, " bytes a cell");
  };
  const bool only_types = text_of(a) == text_of(b);
  return concat("the PEs disagree about a halo: PE ", pe_of_a, ' ', text_of(a), ", and PE ",
                pe_of_b, ' ', text_of(b),
                only_types ? ", but of other types or in another order" : "");
}

}  // namespace gshmem::impl
