// A team's collectives from the host. In each the members compare their calls, so all get the same
// status.
#pragma once

#include "collective/pending_queue.hpp"
#include "memory/peers.hpp"

namespace gshmem::impl {

class HostCollectives final : public Peers {
 public:
  HostCollectives(Workspace& workspace, Progress& progress, Algorithm forced)
      : workspace_(workspace),
        executor_(workspace),
        means_{workspace, executor_, forced},
        queue_(executor_, progress) {}

  // Null while the team has no GPU.
  void use_gpu(const GpuTeam* gpu) { means_.gpu = gpu; }

  [[nodiscard]] int my_pe() const override { return workspace_.my_pe(); }
  [[nodiscard]] int n_pes() const override { return workspace_.n_pes(); }
  void agree(const Outcome& mine) override { agree(Signature{}, mine); }
  void allgather_bytes(const void* mine, void* all, size_t bytes) override;

  // These block. They first finish the calls that are outstanding.
  void agree(const Signature& signature, const Outcome& mine = {});
  // Completes this PE's operations first.
  void barrier(const Signature& signature, const Outcome& mine = {});
  void run(const Request& request) { run(request, request.signature(), {}); }
  // As a step of the call that `signature` describes.
  void run(const Request& request, const Signature& signature, const Outcome& mine);
  void collect(const VariableCollect& request);
  void alltoall(const detail::VariableBlocks& blocks);

  // Also for a barrier or a sync. The other two throw the collective's error.
  std::shared_ptr<Pending> enqueue(const Request& request);
  bool test(Pending& pending);
  void wait(Pending& pending);
  // For a job that ends: see PendingQueue.
  bool cancel() noexcept { return queue_.cancel(); }

 private:
  [[nodiscard]] const Router& router() const { return workspace_.router(); }
  [[nodiscard]] const Regions& regions() const { return router().regions(); }

  void run(Pending& pending);
  // Calls `advance` until that says it is done.
  template <class Advance>
  void drive(Advance advance) {
    for (auto state = HostExecutor::State::waiting; state != HostExecutor::State::done;) {
      workspace_.progress().wait_until(
          [&] { return (state = advance()) != HostExecutor::State::waiting; },
          [this] { return executor_.describe(); });
    }
  }

  Workspace& workspace_;
  HostExecutor executor_;
  Pending::Means means_;
  PendingQueue queue_;
};

}  // namespace gshmem::impl
