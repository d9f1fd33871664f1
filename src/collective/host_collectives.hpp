// A team's collectives from the host. Each starts with an agreement, so all members get the same
// status. What does not fit into that is a schedule.
#pragma once

#include "collective/agreement.hpp"
#include "collective/gpu_team.hpp"
#include "collective/host_executor.hpp"
#include "collective/request.hpp"
#include "memory/peers.hpp"

namespace gshmem::impl {

class HostCollectives final : public Peers {
 public:
  HostCollectives(const Topology& topology, Workspace& workspace)
      : topology_(topology), workspace_(workspace), executor_(workspace) {}

  // Null while the team has no GPU.
  void use_gpu(const GpuTeam* gpu) { gpu_ = gpu; }

  [[nodiscard]] int my_pe() const override { return topology_.my_pe; }
  [[nodiscard]] int n_pes() const override { return topology_.size(); }
  void agree(const Outcome& mine) override { agree(Signature{}, mine); }
  void allgather_bytes(const void* mine, void* all, size_t bytes) override;

  void agree(const Signature& signature, const Outcome& mine = {});
  // Completes this PE's operations first.
  void barrier(const Signature& signature, const Outcome& mine = {});

  // A collective with fixed sizes. Until it ends, the team can make no other call.
  void start(const Request& request);
  // Runs it until it would have to wait for another member to call. Returns true at its end.
  bool resume();
  void wait();

  void run(const Request& request) {
    start(request);
    wait();
  }
  void collect(const VariableCollect& request);
  void alltoall(const detail::VariableBlocks& blocks);

 private:
  [[nodiscard]] const Router& router() const { return workspace_.router(); }
  [[nodiscard]] const Regions& regions() const { return router().regions(); }

  // The payload that carries the whole call, or 0 if it does not fit a header.
  [[nodiscard]] size_t payload_bytes(const detail::Call& call) const;
  void pack(const detail::Call& call, Header& header) const;
  [[nodiscard]] Header::Places places_of(const detail::Call& call, gshmem_type_t type) const;
  [[nodiscard]] bool touches_gpu(const detail::Call& call) const;
  void start_schedule();
  template <class Algorithm>
  void run_schedule(Algorithm algorithm);

  template <class Steps>
  void run_or_fail_job(Steps steps) {
    workspace_.progress().run_or_fail_job(steps);
  }

  const Topology& topology_;
  Workspace& workspace_;
  std::atomic<const GpuTeam*> gpu_ = nullptr;
  HostExecutor executor_;

  // Of the collective that has been started.
  detail::Call call_{};
  detail::AnyReducer reducer_;
  Header header_{};
  std::optional<Agreement> agreement_;  // until it has ended
  size_t payload_bytes_ = 0;
  bool is_direct_ = false;
};

}  // namespace gshmem::impl
