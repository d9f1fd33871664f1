// Symmetric and imported memory, as Fortran pointers and as plain addresses.
#pragma once

#include "report.hpp"

namespace gshmem::impl::fortran {

// Each is absent, a scalar for all dimensions, or a list with an entry for each.
struct Bounds {
  Array extents;
  Array lower;
  Array upper;
};

struct MemoryOptions {
  const int* space;
  Array zero;
  Array alignment;
};

void allocate(gshmem_job_t job, Array array, const Bounds& bounds, const MemoryOptions& options);
void deallocate(gshmem_job_t job, Array array);

void allocate_bytes(gshmem_job_t job, void*& block, Array bytes, const MemoryOptions& options);
void reallocate_bytes(gshmem_job_t job, void*& block, Array bytes, const int* space);
void free_bytes(gshmem_job_t job, void*& block);

// `remote` becomes null where loads and stores do not reach the PE.
void point_at_peer(gshmem_ctx_t ctx, void*& remote, Array local, int pe);
void point_at_peer(gshmem_ctx_t ctx, Array remote, Array local, int pe);

void space_of(gshmem_job_t job, Array array, int& space);
void route_to(gshmem_ctx_t ctx, int space, int pe, int& route, Array why);

// The application's own GPU buffers.
void import_range(const Array& handle, void*& address, const Array& bytes);
void exchange_buffers(gshmem_team_t team, const Array& buffers, const Array& bytes,
                      const Array& addresses);

}  // namespace gshmem::impl::fortran
