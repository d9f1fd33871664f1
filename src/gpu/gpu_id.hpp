// How another library, such as a network's, names a GPU of this process.
#pragma once

namespace gshmem::impl {

struct GpuId {
  enum class Runtime { cuda, rocm };

  Runtime runtime;
  int number;  // among the devices that the runtime shows
};

}  // namespace gshmem::impl
