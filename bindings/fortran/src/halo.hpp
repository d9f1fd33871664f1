// Halo plans. An array may have more dimensions than its plan: they hold a cell's components or
// several fields.
#pragma once

#include <initializer_list>
#include <vector>

#include "report.hpp"

namespace gshmem::impl::fortran {

// The module's gshmem_field: what a plan needs to know of a contiguous array.
struct Field {
  static constexpr int valid = 0x6669656c;  // tells it from one that is unset, and from other types

  static Field of(Array array);

  char* data;
  size_t element_bytes;
  std::array<size_t, 15> extents;
  int rank;
  int type;  // GSHMEM_TYPE_UINT8 for all that is no number
  int mark;
};
static_assert(sizeof(Field) == 19 * sizeof(int64_t));

// The arguments that all three kinds of plan take.
struct Sample {
  Array field;
  Array components_first;
  Array gpu;
};

struct Rim {
  Array width, pes, periodic, corners;
};
struct Boxes {
  Array global, owned, wanted, periodic, corners, array, ghost_field, ghost_array;
};
struct Ghosts {
  Array n_owned, pes, indices, places, ghost_field;
};

void halo_create(gshmem_team_t team, gshmem_halo_t& halo, const Sample& sample, const Rim& rim);
void halo_create_boxes(gshmem_team_t team, gshmem_halo_t& halo, const Sample& sample,
                       const Boxes& boxes);
void halo_create_indexed(gshmem_team_t team, gshmem_halo_t& halo, const Sample& sample,
                         const Ghosts& ghosts);

// Those of `arrays` that are present, and then `list`. A bad one makes the job fail, as it does in
// C, since the neighbours would wait for ever.
std::vector<gshmem_field_t> halo_fields(gshmem_halo_t halo, std::initializer_list<Array> arrays,
                                        Array list, bool reduces);

// An exchange, or with `op` a reduction.
template <class OnHost, class OnStream, class... Op>
gshmem_status_t carry(OnHost on_host, OnStream on_stream, gshmem_halo_t halo,
                      std::initializer_list<Array> arrays, Array list,
                      const gshmem_stream_t* stream, Op... op) {
  const std::vector<gshmem_field_t> fields = halo_fields(halo, arrays, list, sizeof...(op) != 0);
  return stream
             ? on_stream(halo, fields.data(), fields.size(), static_cast<gshmem_reduce_op_t>(op)...,
                         *stream)
             : on_host(halo, fields.data(), fields.size(), static_cast<gshmem_reduce_op_t>(op)...);
}

}  // namespace gshmem::impl::fortran
