#include "device/kernels/halos.hpp"
#include "device/support/start_kernel.hpp"

namespace gshmem::test {

INSTANTIATE_KERNEL(HaloSteps);

}  // namespace gshmem::test
