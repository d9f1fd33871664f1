// The first step of every host collective. It is a barrier in which the members compare their
// calls, learn of each other's errors, and reduce a few hundred bytes: a small collective needs no
// more.
#pragma once

#include "collective/fold.hpp"
#include "collective/workspace.hpp"

namespace gshmem::impl {

// Codes for Header::Places. After an agreement, a place is `nowhere` unless all gave the same.
inline constexpr uint64_t nowhere = 0;
inline constexpr uint64_t anywhere = UINT64_MAX;  // goes with whatever the others give

uint64_t place_of(const Regions& regions, const void* address);
char* address_of_place(const Regions& regions, uint64_t place);

// Replaces the header with the combination of all members', up the tree and down again.
class Agreement {
 public:
  // `mine` is what this member has found wrong. The header must outlive the agreement.
  Agreement(Workspace& workspace, Header& header, const Outcome& mine, size_t payload_bytes = 0,
            Fold fold = {});

  // Returns true at the end. Otherwise Workspace::wait() waits until it can go on. If any member
  // has failed or differs, all exchange the reason, and throw the same status.
  bool advance();

 private:
  [[nodiscard]] int level() const;
  void post() const;
  void merge() const;

  Workspace& workspace_;
  Header& header_;
  Signature signature_;
  Outcome mine_;
  size_t bytes_;
  Fold fold_;
  int step_ = 0;
};

// Runs one to its end.
void agree(Workspace& workspace, Header& header, const Outcome& mine, size_t payload_bytes = 0,
           Fold fold = {});

}  // namespace gshmem::impl
