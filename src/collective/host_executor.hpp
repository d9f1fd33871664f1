// Runs a team's schedules on the calling thread. It stops at a barrier that another member has yet
// to reach, and resumes there.
#pragma once

#include <optional>

#include "collective/schedule.hpp"
#include "collective/workspace.hpp"

namespace gshmem::impl {

class HostExecutor : public TopologyView {
 public:
  explicit HostExecutor(Workspace& workspace)
      : TopologyView(workspace.topology()),
        workspace_(workspace),
        schedule_(workspace.topology(), stage(0), stage_bytes()) {}

  // With a handle, the buffers are symmetric and kernels combine them.
  void start(const std::optional<detail::Handle>& gpu_handle = {});

  // Returns true at the end. Otherwise Workspace::wait() waits until it can go on.
  template <class Algorithm>
  bool advance(Algorithm algorithm) {
    while (run_round()) {
      next_ = 0;
      if (!schedule_.emit_round(algorithm)) return true;
    }
    return false;
  }

  // These act at once. detail::combine_anywhere() builds a combine with remote members from them.
  [[nodiscard]] char* stage(int which) const { return workspace_.stage(which); }
  [[nodiscard]] static size_t stage_bytes() { return Workspace::stage_bytes; }
  [[nodiscard]] bool maps(const void* address, const detail::Members& members) const;
  void put(void* dest, const void* source, const Shape& shape, int pe) const;
  void get(void* dest, const void* source, const Shape& shape, int pe) const;
  void combine(detail::AnyReducer reducer, void* dest, const detail::Members& to,
               const void* source, const detail::Members& from, size_t bytes) const;

 private:
  [[nodiscard]] const Router& router() const { return workspace_.router(); }

  // Each returns whether it has finished.
  bool run_round();
  [[nodiscard]] bool run(const Transfer& step) const;
  [[nodiscard]] bool run(const Combine& step) const;
  bool run(const Barrier& step);

  Workspace& workspace_;
  Schedule schedule_;
  size_t next_ = 0;
  bool in_barrier_ = false;
  std::optional<detail::Handle> gpu_handle_;
};

}  // namespace gshmem::impl
