// A team's non-blocking collectives whose requests the program has yet to end.
#pragma once

#include <list>
#include <mutex>

#include "collective/host_collectives.hpp"
#include "support/handle.hpp"

namespace gshmem::impl {

class Team;

// What a gshmem_request_t stands for.
struct Outstanding {
  Outstanding(Team& owner, const char* started_by) : team(owner), call(started_by) {}

  Team& team;
  const char* call;
  std::shared_ptr<Pending> pending;
  std::list<Outstanding>::iterator place;
  const OwnHandle<Outstanding> handle{*this};
};

// Thread-safe.
class OutstandingCalls {
 public:
  OutstandingCalls(Team& team, HostCollectives& collectives)
      : team_(team), collectives_(collectives) {}

  // `call` is a static string.
  Outstanding& start(const char* call, const Request& request) {
    // Nothing may fail once the collective has the program's buffers.
    std::list<Outstanding> one;
    Outstanding& started = one.emplace_back(team_, call);
    started.place = one.begin();
    started.pending = collectives_.enqueue(request);
    const std::scoped_lock lock(mutex_);
    calls_.splice(calls_.end(), one);
    return started;
  }

  void end(const Outstanding& call) {
    const std::scoped_lock lock(mutex_);
    calls_.erase(call.place);
  }

 private:
  Team& team_;
  HostCollectives& collectives_;
  std::mutex mutex_;
  std::list<Outstanding> calls_;
};

}  // namespace gshmem::impl
