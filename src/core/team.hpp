// An ordered set of a job's PEs, with what its collectives need and the contexts made from it.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "collective/collective_proxy.hpp"
#include "collective/host_collectives.hpp"
#include "core/context.hpp"
#include "core/exchange.hpp"
#include "core/halos.hpp"
#include "core/node.hpp"
#include "core/outstanding.hpp"

namespace gshmem::impl {

class Job;

class Team {
 public:
  // Not collective. It is still to be connected.
  Team(Job& job, Node& node, const Router& router, std::vector<int> job_pes, int my_pe, int radix);

  // The members exchange these before they use the team.
  struct Address {
    Workspace::Address host;
    Workspace::Address proxy;
  };
  [[nodiscard]] Address address() { return {workspace_.address(), proxy_.workspace().address()}; }
  void connect(const std::vector<Address>& members);
  // For a job that ends. Returns whether it has dropped any.
  bool cancel_collectives() noexcept;

  [[nodiscard]] Job& job() const { return job_; }
  [[nodiscard]] const Topology& topology() const { return topology_; }
  [[nodiscard]] Workspace& workspace() { return workspace_; }
  [[nodiscard]] HostCollectives& collectives() { return collectives_; }
  [[nodiscard]] OutstandingCalls& outstanding() { return outstanding_; }
  [[nodiscard]] Context& context() { return context_; }
  [[nodiscard]] Exchange& exchange() { return exchange_; }
  [[nodiscard]] Halos& halos() { return halos_; }

  // The number of `pe` in `other`, or -1.
  [[nodiscard]] int translate(int pe, const Team& other) const;

  Context& create_context();
  void destroy_context(Context& context);

  // Null until the job has GPU or pinned memory.
  [[nodiscard]] GpuTeam* gpu() const { return gpu_.get(); }
  // It replaces what the team had.
  void add_gpu(const GpuCommons& commons);
  void remove_gpu() noexcept;

  const OwnHandle<Team> handle{*this};

 private:
  Job& job_;
  Topology topology_;
  std::vector<int> by_job_pe_;  // the members in the order of their numbers in the job
  Workspace workspace_;
  HostCollectives collectives_;
  CollectiveProxy proxy_;
  OutstandingCalls outstanding_{*this, collectives_};
  Context context_;
  std::unique_ptr<GpuTeam> gpu_;
  Exchange exchange_{*this};
  Halos halos_;

  std::mutex contexts_mutex_;
  std::unordered_map<Context*, std::unique_ptr<Context>> contexts_;
};

}  // namespace gshmem::impl
