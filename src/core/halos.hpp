// A team's halo plans.
#pragma once

#include <list>

#include "halo/plan.hpp"
#include "support/handle.hpp"

namespace gshmem::impl {

class Team;

// What a gshmem_halo_t stands for.
struct Halo {
  template <class... Arguments>
  Halo(Team& owner, int serial, Arguments&&... arguments)
      : team(owner), number(serial), plan(std::forward<Arguments>(arguments)...) {}

  Team& team;
  int number;  // the same on every member
  halo::Plan plan;
  const OwnHandle<Halo> handle{*this};
};

class Halos {
 public:
  Halos(Team& team, const halo::Members& members) : team_(team), members_(members) {}

  [[nodiscard]] const halo::Members& members() const { return members_; }

  // These two are collective.
  Halo& create(halo::Pattern pattern, halo::GivenFields samples);
  void destroy(Halo& halo);

  // Whether messages may be on their way to or from a plan's buffers.
  [[nodiscard]] bool has_started() const;
  void detach_gpu() noexcept;

 private:
  Team& team_;
  halo::Members members_;
  std::list<Halo> all_;
  int made_ = 0;
};

}  // namespace gshmem::impl
