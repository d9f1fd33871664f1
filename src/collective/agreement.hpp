// What the members of a team compare at the start of every host collective, and how they find out
// who differs. It travels with their first data, and no destination is written before the verdict.
#pragma once

#include <array>
#include <climits>
#include <span>

#include "memory/region.hpp"
#include "support/error.hpp"
#include "support/signature.hpp"

namespace gshmem::impl {

// Where a buffer lies in symmetric memory. After an agreement it is `nowhere` unless all gave the
// same.
inline constexpr uint64_t nowhere = 0;
inline constexpr uint64_t anywhere = UINT64_MAX;  // goes with whatever the others give
// In place of a source: the others can reach the destination, by Workspace::expose().
inline constexpr uint64_t exposed = 1;

// `nowhere` unless this PE maps that memory on all of `job_pes`.
uint64_t place_of(const Regions& regions, const void* address, std::span<const int> job_pes);
// Without a region if it is `nowhere` or `anywhere`.
Location location_of(const Regions& regions, uint64_t place);

struct Header {
  struct Places {
    uint64_t dest = nowhere;
    uint64_t source = nowhere;
  };

  [[nodiscard]] bool is_disputed() const { return signature.operation == Operation::disputed; }

  // In any order, and any number of times.
  void merge(const Header& other) {
    const auto common = [](uint64_t a, uint64_t b) {
      return a == anywhere ? b : a == b || b == anywhere ? a : nowhere;
    };
    if (other.signature != signature) signature.operation = Operation::disputed;
    places = {common(places.dest, other.places.dest), common(places.source, other.places.source)};
  }

  Signature signature;
  Places places;
};

// After a disputed verdict the members reduce this, and so all report the same: the lowest member
// that has failed, or else the lowest that differs from the first.
class Dispute {
 public:
  Dispute() = default;
  Dispute(int pe, int job_pe, const Signature& signature, const Outcome& mine);

  // As Fold::apply, for one element.
  static void merge(char* result, const char* left, const char* right, size_t bytes);
  [[nodiscard]] Error error(const Outcome& mine) const;

 private:
  struct Member {
    int pe = INT_MAX;
    int job_pe = 0;
    Signature signature;
  };

  Member first_;
  Member different_;
  Member failed_;
  gshmem_status_t status_ = GSHMEM_OK;
  std::array<char, 1020> text_{};
};

}  // namespace gshmem::impl
