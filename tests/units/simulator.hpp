// Runs the schedules of all members of a team in one thread. It is as harsh as a machine may be:
// a member may run far ahead of the others, and a message reads its source as late as it can.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <random>
#include <utility>

#include "collective/algorithms/algorithms.hpp"
#include "units/placements.hpp"

namespace gshmem::impl {

class Simulator {
 public:
  using Emit = std::function<void(Schedule&)>;
  // An algorithm of one member.
  struct Run {
    bool compares;
    Emit emit;
    // If the members differ, it ends at the verdict.
    bool is_disputed = false;
  };

  // The stages are small, so that a few kilobytes take many rounds.
  Simulator(const Placement& placement, int radix, size_t room);

  [[nodiscard]] const Topology& topology(int pe) const { return members_[pe]->topology; }
  // After those so far, with no barrier in between.
  void add(int pe, Run run) { members_[pe]->runs.push_back(std::move(run)); }
  // Fails the test if the members deadlock, or a signal is left over.
  void finish(std::mt19937& random);

 private:
  struct Member {
    Topology topology;
    std::optional<Schedule> schedule{};
    std::deque<Run> runs{};
    bool has_started = false;
    bool has_round = false;
    bool has_verdict = false;
    size_t next = 0;
    std::map<int, std::deque<step::Send>> outgoing{};  // by peer
    std::map<int, std::deque<int>> signals{};          // by sender, with their slots
  };

  [[nodiscard]] char* stages_of(int pe) { return &memory_[pe * 2 * stage_bytes_]; }
  [[nodiscard]] bool is_staged(const void* address) const;
  // Each says whether anything has happened.
  bool advance(int pe);
  bool run(int pe, const Schedule::Step& step);
  bool deliver(int pe, std::mt19937& random);

  size_t stage_bytes_;
  std::vector<char> memory_;
  std::vector<std::unique_ptr<Member>> members_;
};

}  // namespace gshmem::impl
