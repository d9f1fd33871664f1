// What every member of a team must pass alike to a collective call.
#pragma once

#include <cstdint>
#include <gshmem/detail/signature.hpp>
#include <string>

namespace gshmem::impl {

enum class Operation : uint16_t {
  // Up to the barrier, these are in the order of detail::Collective.
  broadcast,
  collect,
  alltoall,
  reduce,
  reduce_scatter,
  inclusive_scan,
  exclusive_scan,
  alltoall_strided,
  collectv,
  alltoallv,
  barrier,

  sync,
  reduce_to_root,
  gather,
  malloc,
  calloc,
  aligned_alloc,
  realloc,
  free,
  team_split_strided,
  team_split_2d,
  team_split,
  team_destroy,
  window_create,
  window_destroy,
  ipc_exchange,
  ipc_forget,
  halo_create,
  halo_create_boxes,
  halo_create_indexed,
  halo_destroy,
  finalize,

  inner,    // a later step of one of those
  disputed  // the members differ, or one has failed
};

// What `number`, `size` and `extra` hold depends on the operation: see signature.cpp.
struct Signature {
  Operation operation = Operation::inner;
  uint8_t type = 0;
  uint8_t op = 0;
  int32_t number = 0;
  uint64_t size = 0;
  uint64_t extra = 0;

  bool operator==(const Signature&) const = default;
};

// The call of a stream or a kernel.
Signature signature_of(detail::PackedCall call);

// Such as "gshmem_barrier".
const char* name_of(Operation operation);

// Names the first difference.
std::string describe_difference(const Signature& a, int pe_of_a, const Signature& b, int pe_of_b);

}  // namespace gshmem::impl
