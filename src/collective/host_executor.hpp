// Runs the steps of <gshmem/detail/algorithms.hpp> on the calling thread.
#pragma once

#include <gshmem/detail/algorithms.hpp>
#include <optional>

#include "collective/workspace.hpp"

namespace gshmem::impl {

class HostExecutor : public TopologyView {
 public:
  explicit HostExecutor(Workspace& workspace)
      : TopologyView(workspace.topology()), workspace_(workspace) {}

  // For symmetric buffers in GPU memory.
  void combine_on_gpu(const detail::Handle& handle) { gpu_handle_ = handle; }

  [[nodiscard]] char* stage(int which) const { return workspace_.stage(which); }
  [[nodiscard]] static size_t stage_bytes() { return Workspace::stage_bytes; }
  [[nodiscard]] bool maps(const void* address, const detail::Members& members) const;

  void barrier(int level);
  void put(void* dest, const void* source, const Shape& shape, int pe) const;
  void get(void* dest, const void* source, const Shape& shape, int pe) const;
  void copy(void* dest, const void* source, const Shape& shape) const;
  void combine(detail::AnyReducer reducer, void* dest, const detail::Members& to,
               const void* source, const detail::Members& from, size_t bytes) const;

 private:
  [[nodiscard]] const Router& router() const { return workspace_.router(); }

  Workspace& workspace_;
  std::optional<detail::Handle> gpu_handle_;
};

}  // namespace gshmem::impl
