// A team's block of each member's scratch memory: the card on which it exports its GPU state,
// two staging buffers, and the slots in which groups exchange headers.
#pragma once

#include <algorithm>
#include <vector>

#include "collective/topology.hpp"
#include "memory/scratch.hpp"
#include "support/signature.hpp"
#include "transport/router.hpp"

namespace gshmem::impl {

// What a member brings to a collective. The first cache line has room for 16 bytes of payload.
struct Header {
  // Where the member's buffers lie in symmetric memory: see agreement.hpp.
  struct Places {
    uint64_t dest = 0;
    uint64_t source = 0;
  };
  static constexpr size_t most_payload = 464;

  Signature signature;
  Places places;
  char payload[most_payload];
};

class Workspace : public TopologyView {
 public:
  static constexpr Header empty{};
  static constexpr size_t card_bytes = 256;
  static constexpr size_t stage_bytes = size_t{128} << 10;

  Workspace(const Topology& topology, Scratch& scratch, const Router& router,
            const Progress& progress);

  // The members exchange their offsets before they use the workspace.
  [[nodiscard]] size_t offset() const { return block_.offset(); }
  void connect(std::vector<size_t> offsets) {
    block_.reach(std::ranges::max(offsets));
    offsets_ = std::move(offsets);
  }

  [[nodiscard]] const Router& router() const { return router_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }

  [[nodiscard]] char* card() const { return start_; }
  [[nodiscard]] char* stage(int which) const { return start_ + card_bytes + which * stage_bytes; }

  // A member's copy of an address in this block or in symmetric memory.
  [[nodiscard]] Target target(const void* address, int pe) const;

  // On the way down the tree, all members have arrived, and a group waits only for its leader.
  enum class Direction { up, down };

  // Starts an exchange: sends the first bytes of a header to this PE's group on a level.
  void post(int level, const Header& header = empty, size_t bytes = 0,
            Direction direction = Direction::up);
  // Whether the whole group has posted too. Its headers then last until the next exchange there.
  bool all_arrived() {
    const int level = pending_.level;
    for (const int size = group_size(level); pending_.arrived < size; ++pending_.arrived) {
      if (!has_posted(level, pending_.arrived)) return false;
    }
    return true;
  }
  void wait();
  [[nodiscard]] const Header& received(int level, int index) const {
    return slot(level, index).header;
  }

 private:
  struct alignas(64) Slot {
    uint64_t epoch;
    Header header;
  };
  static_assert(sizeof(Slot) == 512);

  struct Exchange {
    int level;
    int arrived;  // the members before this one have
    Operation operation;
    Direction direction;
  };

  // A member gets at most one exchange ahead, so two slots for each are enough.
  [[nodiscard]] Slot& slot(int level, int index) const {
    const size_t parity = epochs_[level] % 2;
    return reinterpret_cast<Slot*>(stage(2))[(level * radix() + index) * size_t{2} + parity];
  }

  [[nodiscard]] bool has_posted(int level, int index) const {
    return __atomic_load_n(&slot(level, index).epoch, __ATOMIC_ACQUIRE) == epochs_[level];
  }
  [[nodiscard]] Awaited describe() const;

  const Router& router_;
  const Progress& progress_;
  size_t bytes_;
  Scratch::Block block_;
  const Region& scratch_;
  char* start_;
  std::vector<size_t> offsets_;
  std::vector<uint64_t> epochs_;  // by level
  Exchange pending_{};
};

}  // namespace gshmem::impl
