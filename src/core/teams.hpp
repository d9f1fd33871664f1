// The teams of a job: making and destroying them, and giving them their GPU state.
#pragma once

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/gpu_binding.hpp"
#include "core/team.hpp"

namespace gshmem::impl {

class Teams {
 public:
  Teams(Job& job, Node& node, const Router& router, GpuBinding& gpu, int radix)
      : job_(job), node_(node), router_(router), gpu_(gpu), radix_(radix) {}

  // Collective. The three that every job has.
  void make_predefined(Bootstrap& bootstrap);

  [[nodiscard]] Team& world() const { return *world_; }
  [[nodiscard]] Team& node() const { return *node_team_; }
  [[nodiscard]] Team& shared() const { return *shared_team_; }

  // Collective over the parent. `checked` is what the caller found wrong with its other arguments.
  Team* split(Team& parent, int color, int key, const Outcome& checked);
  Team* split_strided(Team& parent, int start, int stride, int size, const Outcome& checked);
  std::pair<Team*, Team*> split_2d(Team& parent, int width, const Outcome& checked);
  void destroy(Team& team);

  // Drops every team's non-blocking collectives, before the job's memory goes. Returns whether
  // there were any, or halo exchanges that lack their wait.
  bool cancel_collectives() noexcept;

  [[nodiscard]] bool has_gpu() const { return has_gpu_; }
  // Unless it has been done: runs `set_up` while no team comes or goes, and undoes it if it throws.
  void attach_gpu(const std::function<void()>& set_up);
  // For that. Collective: gives every team its GPU memory, and probes the access to the peers'.
  PeerAccess build_gpu_state();
  // Tell the kernels of every team, now and later, of a heap or a window.
  void add_gpu_region(const Region& region);
  void remove_gpu_window(const Region& window) noexcept;
  // Lets go of the other PEs' GPU memory.
  void detach_gpu() noexcept;

 private:
  // All members of the parent have agreed to this.
  Team* divide(Team& parent, int color, int key);
  void connect_gpu(Team& team) const;
  void forget(Team* team);

  Job& job_;
  Node& node_;
  const Router& router_;
  GpuBinding& gpu_;
  int radix_;

  std::mutex mutex_;
  std::unordered_map<const Team*, std::unique_ptr<Team>> all_;
  Team* world_ = nullptr;
  Team* node_team_ = nullptr;
  Team* shared_team_ = nullptr;
  std::atomic<bool> has_gpu_ = false;
  std::unordered_set<const Region*> gpu_regions_;
};

}  // namespace gshmem::impl
