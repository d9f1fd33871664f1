// The tasks of halo plans: see tasks.hpp. C++17.
#pragma once

#include <gshmem/device/halo_exchange.hpp>

namespace gshmem::impl {

// Blocks that wait hold room on the GPU, which the kernel that they wait for may need: another
// plan's, or that of a PE which shares the card. So one block, the keeper, waits for all
// neighbours. If that lasts, it lets the others leave their items with it and end.
//
// Items are numbered from 1. The first word is 0, or else holds `open_bit` and the item given last.
// The word of an item holds the one given before it.
struct HaloHandover {
  static constexpr uint32_t keepers = 1;
  static constexpr uint32_t open_bit = 1U << 31;
  // In polls: tens of milliseconds, beside which it matters little that one block then does the
  // work of many.
  static constexpr uint32_t patience = 1U << 16;

  uint32_t* words;

  [[nodiscard]] GSHMEM_DEVICE bool is_open() const { return latest() != 0; }

  // These two are the keeper's, any of whose threads may open it.
  GSHMEM_DEVICE void open() const { detail::compare_exchange(words, 0U, open_bit); }
  // Returns the item given last, or 0.
  template <class Group>
  [[nodiscard]] GSHMEM_DEVICE uint32_t close(Group group) const {
    return detail::once(group, [&] {
      const uint32_t last = detail::exchange(words, 0U) & ~open_bit;
      if (last != 0) detail::ordering_fence();
      return last;
    });
  }

  [[nodiscard]] GSHMEM_DEVICE uint32_t given_before(uint32_t item) const {
    return detail::load<detail::Order::relaxed>(words + item);
  }

  // False if it has closed again.
  template <class Group>
  [[nodiscard]] GSHMEM_DEVICE bool give(Group group, uint32_t item) const {
    return detail::once(group, [&] {
      for (uint32_t old = latest(); old != 0; old = latest()) {
        detail::store<detail::Order::relaxed>(words + item, old & ~open_bit);
        detail::release_fence();
        if (detail::compare_exchange(words, old, open_bit | item) == old) return true;
      }
      return false;
    });
  }

 private:
  [[nodiscard]] GSHMEM_DEVICE uint32_t latest() const {
    return detail::load<detail::Order::relaxed>(words);
  }
};

template <bool reduces>
struct HaloRound {
  static constexpr bool wide = false;

  detail::HaloHandle plan;
  HaloHandover handover;
  detail::HaloCall call;
  detail::HaloPhase phase;
  unsigned n_blocks;
  unsigned n_fields;
  detail::HaloField fields[detail::halo_most_fields];

  [[nodiscard]] unsigned items() const {
    return detail::halo_items(plan, phase, reduces, HaloHandover::keepers);
  }
  [[nodiscard]] unsigned blocks() const { return n_blocks; }
  [[nodiscard]] static size_t work() { return 0; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& /*team*/, Group group,
                                unsigned /*block*/) const {
    using Exchange = detail::HaloExchange<Group, reduces, HaloHandover>;
    return Exchange(plan, group, call, fields, n_fields, handover).run(phase, n_blocks);
  }
};

// Between an array and its shadow.
struct CopyCells {
  static constexpr bool wide = true;

  detail::CellList dest;
  detail::CellList source;
  unsigned cells;

  [[nodiscard]] size_t work() const { return cells * source.stride; }

  template <class Group>
  GSHMEM_DEVICE bool operator()(const detail::Handle& /*none*/, Group group) const {
    detail::copy_cells(group, dest, source, cells, static_cast<unsigned>(source.stride));
    return true;
  }
};

}  // namespace gshmem::impl
