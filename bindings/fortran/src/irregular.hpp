// Indexed transfers and accumulates.
#pragma once

#include "transfer.hpp"

namespace gshmem::impl::fortran {

// The two sides of `remote(..., indices) = local`. On a stream the indices are offsets from 0.
struct Indexed {
  gshmem_ctx_t ctx;
  Array remote;
  Array indices;
  Array local;
  int pe;
};

void put_indexed(const Indexed& sides, When when);
void get_indexed(const Indexed& sides, When when);
void accumulate_indexed(const Indexed& sides, int op, When when);

void accumulate(gshmem_ctx_t ctx, Array dest, Array source, int op, int pe,
                const gshmem_stream_t* stream);

}  // namespace gshmem::impl::fortran
