// The Jacobi step as a kernel that exchanges its own halos. hipcc and nvcc both build this file.
#include "steps.h"

#include <gshmem/device.hpp>
#include <gshmem/hip_runtime.hpp>

namespace {

// A block computes one row. Only the blocks of the two outer rows wait and send, so the others
// compute while the halos travel.
//
// `arrived` holds the latest step whose row has come from each side. A neighbour sends its row only
// after it has read its halo, so that halo is free for this step's row.
__global__ void relax(gshmem::DeviceContext ctx, const double* now, double* next, size_t width,
                      size_t rows_of_pe_above, uint64_t* arrived, uint64_t step) {
  const gshmem::Block block;
  const int me = ctx.my_pe();
  const bool borders_above = blockIdx.x == 0 && me > 0;
  const bool borders_below = blockIdx.x == gridDim.x - 1 && me < ctx.n_pes() - 1;
  if (borders_above && !ctx.wait(block, &arrived[from_above], gshmem::Cmp::ge, step - 1)) return;
  if (borders_below && !ctx.wait(block, &arrived[from_below], gshmem::Cmp::ge, step - 1)) return;

  const size_t row = (blockIdx.x + 1) * width;
  for (size_t at = row + 1 + threadIdx.x; at < row + width - 1; at += blockDim.x) {
    next[at] = (now[at - width] + now[at + width] + now[at - 1] + now[at + 1]) / 4;
  }

  // A block's put starts by waiting for all its threads.
  if (borders_above) {
    double* lower_halo = next + ((rows_of_pe_above + 1) * width);
    ctx.put_signal(block, lower_halo, next + row, width, &arrived[from_below], step,
                   gshmem::Signal::set, me - 1);
  }
  if (borders_below) {
    ctx.put_signal(block, next, next + row, width, &arrived[from_above], step, gshmem::Signal::set,
                   me + 1);
  }
}

}  // namespace

const char* enqueue_steps(gshmem_ctx_t ctx, gshmem_stream_t stream, const struct plate* plate,
                          double* const grids[2], uint64_t* arrived) {
  gshmem::DeviceContext device{};
  if (gshmem::device_context(ctx, &device) != GSHMEM_OK) return gshmem_last_error();
  const int me = device.my_pe();
  const int rows = plate_strip(plate, me, device.n_pes()).rows;
  const int rows_above = me > 0 ? plate_strip(plate, me - 1, device.n_pes()).rows : 0;

  // A step waits only for earlier steps, so its blocks need not all be resident at once.
  for (int step = 1; step <= plate->steps; ++step) {
    relax<<<rows, 256, 0, static_cast<hipStream_t>(stream)>>>(device, grids[(step - 1) % 2],
                                                              grids[step % 2], plate->columns + 2,
                                                              rows_above, arrived, step);
  }
  const hipError_t error = hipGetLastError();
  return error == hipSuccess ? nullptr : hipGetErrorString(error);
}
