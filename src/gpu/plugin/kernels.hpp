// Running tasks as kernels.
#pragma once

#include <array>
#include <gshmem/hip_runtime.hpp>

#include "gpu/tasks.hpp"

namespace gshmem::impl {

class Kernels {
 public:
  struct Geometry {
    unsigned blocks;
    unsigned threads;
  };

  // By the index in Task. Each takes a handle and its task, by value.
  static const std::array<const void*, std::variant_size_v<Task>>& all();
  [[nodiscard]] Geometry geometry(const detail::Handle& handle, const Task& task) const;
  [[nodiscard]] int processors() const { return processors_; }

  // These two act on the current device.
  hipError_t load(int device);
  hipError_t launch(const detail::Handle& handle, const Task& task, hipStream_t stream) const;

 private:
  int processors_ = 0;
  bool can_launch_early_ = false;
};

}  // namespace gshmem::impl
