/* What the C driver calls in the file that hipcc or nvcc compiles. */
#ifndef JACOBI_STEPS_H
#define JACOBI_STEPS_H

#include <gshmem.h>

#include "plate.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { from_above, from_below, n_sides };

/* Enqueues all steps, which alternate between the two grids. The grids and the `n_sides` signals
 * are symmetric GPU memory, and the signals start at zero. Returns NULL, or the cause of a failure.
 */
const char* enqueue_steps(gshmem_ctx_t ctx, gshmem_stream_t stream, const struct plate* plate,
                          double* const grids[2], uint64_t* arrived);

#ifdef __cplusplus
}
#endif

#endif
