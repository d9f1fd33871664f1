#include "direct.hpp"

#include <cstring>

namespace gshmem::impl::fortran {
namespace {

constexpr ptrdiff_t fewest_rows = 6;  // below which the look-ups here cost more than they save

bool is_on_host(gshmem_job_t job, const void* address) {
  gshmem_space_t space{};
  return gshmem_space_of(job, address, &space) == GSHMEM_OK && space != GSHMEM_SPACE_GPU;
}

// Where the CPU reaches a face on a PE. Null unless it reaches all: a window may be mapped in part.
char* mapped_face(gshmem_ctx_t ctx, const char* first, std::array<ptrdiff_t, 2> reaches,
                  size_t element_bytes, int pe) {
  ptrdiff_t lowest = 0;
  auto highest = static_cast<ptrdiff_t>(element_bytes) - 1;
  for (const ptrdiff_t reach : reaches) (reach < 0 ? lowest : highest) += reach;
  auto* const start = static_cast<char*>(gshmem_ptr(ctx, first + lowest, pe));
  if (!start || gshmem_ptr(ctx, first + highest, pe) != start + (highest - lowest)) return nullptr;
  return start - lowest;
}

template <size_t element_bytes>
void copy_rows(Run first, Plan::Axis rows) {
  for (ptrdiff_t row = 0; row < rows.extent; ++row) {
    char* dest = first.dest + row * rows.dest_stride;
    const char* source = first.source + row * rows.source_stride;
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(first.count); ++i) {
      std::memcpy(dest + i * first.dest_stride, source + i * first.source_stride, element_bytes);
    }
  }
}

}  // namespace

bool move_directly(const Plan& plan, const Direction& direction, gshmem_ctx_t ctx, int pe) {
  Run run = plan.first_run();
  const Plan::Axis* rows = plan.only_outer_axis();
  if (!rows || rows->extent < fewest_rows) return false;
  if (run.block_bytes != 4 && run.block_bytes != 8 && run.block_bytes != 16) return false;
  const bool is_put = &direction == &put;
  const ptrdiff_t last = rows->extent - 1;
  // The local side must be symmetric too: only the library can tell where other memory lies.
  if (!gshmem_ptr(ctx, is_put ? run.source : run.dest, pe)) return false;
  const ptrdiff_t along =
      static_cast<ptrdiff_t>(run.count - 1) * (is_put ? run.dest_stride : run.source_stride);
  const ptrdiff_t across = last * (is_put ? rows->dest_stride : rows->source_stride);
  char* const theirs =
      mapped_face(ctx, is_put ? run.dest : run.source, {along, across}, run.block_bytes, pe);
  if (!theirs) return false;
  auto* const job = job_of(ctx);
  if (gshmem_is_profiled(job) != 0) return false;
  if (!is_on_host(job, run.dest) || !is_on_host(job, run.source)) return false;

  // The library moves the last row, and so checks the job's health.
  check(direction.strided(ctx, run.dest + last * rows->dest_stride, run.dest_stride,
                          run.source + last * rows->source_stride, run.source_stride,
                          run.block_bytes, run.count, pe));
  if (is_put) {
    run.dest = theirs;
  } else {
    run.source = theirs;
  }
  const auto copy_others = run.block_bytes == 4   ? copy_rows<4>
                           : run.block_bytes == 8 ? copy_rows<8>
                                                  : copy_rows<16>;
  copy_others(run, {last, rows->dest_stride, rows->source_stride});
  return true;
}

}  // namespace gshmem::impl::fortran
