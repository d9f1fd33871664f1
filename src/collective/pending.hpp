// One call of a host collective, from its checks to its result.
#pragma once

#include "collective/algorithms/algorithms.hpp"
#include "collective/gpu_team.hpp"
#include "collective/host_executor.hpp"
#include "collective/request.hpp"

namespace gshmem::impl {

class Pending {
 public:
  using Caller = HostExecutor::Caller;
  using State = HostExecutor::State;

  // Of the team. They outlive its collectives.
  struct Means {
    Workspace& workspace;
    HostExecutor& executor;
    Algorithm forced;
    std::atomic<const GpuTeam*> gpu = nullptr;
  };

  // Only an agreement. `mine` is what this member has found wrong.
  Pending(Means& means, const Header& header, Outcome mine)
      : means_(means), header_(header), error_(std::move(mine)) {}
  // The members compare `header`, to which a large call adds its buffers' places.
  Pending(Means& means, const Header& header, Outcome mine, const Request& request);

  // The team's executor is this call's from the first of these until one says `done`. If a step
  // breaks off, the job fails.
  State advance(Caller caller);
  [[nodiscard]] bool is_done() const { return is_done_.load(std::memory_order_acquire); }
  // Then, on a thread of the application. It throws the error that all members get.
  void finish();

 private:
  enum class Phase { queued, comparing, moving, disputing };

  [[nodiscard]] const Router& router() const { return means_.workspace.router(); }
  [[nodiscard]] const Topology& topology() const { return means_.workspace.topology(); }
  [[nodiscard]] bool has_data() const { return call_.shape.bytes() != 0; }
  void prepare(const Request& request);
  void bounce(size_t dest_bytes, size_t source_bytes);
  [[nodiscard]] Header::Places propose_places() const;
  void choose_path();
  void bypass_caches_if_large() const;
  void start_dispute();
  State step(Caller caller);
  void emit(Schedule& x) const;

  Means& means_;
  Header header_;
  Outcome error_;
  HostCall call_{};
  Plan plan_;
  HostExecutor::GpuUse gpu_;
  size_t dest_bytes_ = 0;
  bool is_dest_on_gpu_ = false;
  Phase phase_ = Phase::queued;
  std::atomic<bool> is_done_ = false;

  // Of the direct path, if it is taken.
  bool is_direct_ = false;
  Location dest_{};
  Location source_{};

  // Small buffers in GPU memory are copied once, by the application's own calls.
  std::vector<char> bounce_;
  void* gpu_dest_ = nullptr;

  std::unique_ptr<Dispute> dispute_;
};

}  // namespace gshmem::impl
