// Where later versions of HIP are harsher than those that the rig has.
#include <cstdlib>

#include "interpose.hpp"

// HIP 7.17 ignores priorities, so an urgent stream shares a hardware queue with the application's.
GSHMEM_INTERPOSED int hipStreamCreateWithPriority(void** stream, unsigned flags, int priority) {
  const bool is_ignored = std::getenv("MOCK_HIP_IGNORES_PRIORITIES") != nullptr;
  return GSHMEM_NEXT(hipStreamCreateWithPriority)(stream, flags, is_ignored ? 0 : priority);
}
