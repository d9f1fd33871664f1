// The parts of the plugin in which HIP and CUDA differ by more than their names. Both folders
// define the same names in the namespace `vendor`.
#pragma once

#if defined(__HIP__)
#include "gpu/plugin/hip/device.hpp"
#include "gpu/plugin/hip/event.hpp"
#include "gpu/plugin/hip/memory.hpp"
#include "gpu/plugin/hip/urgent_stream.hpp"
#include "gpu/plugin/hip/virtual_memory.hpp"
#else
#include "gpu/plugin/cuda/device.hpp"
#include "gpu/plugin/cuda/event.hpp"
#include "gpu/plugin/cuda/memory.hpp"
#include "gpu/plugin/cuda/virtual_memory.hpp"
#endif
