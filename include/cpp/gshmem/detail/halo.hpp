// SPDX-License-Identifier: MIT
// The fields of a halo exchange and the layout of an inbox, for the library and for kernels.
#pragma once

#include <gshmem/device/halo_layout.hpp>
#include <gshmem/types.hpp>

namespace gshmem::detail {

enum class HaloPhase : uint8_t { start, wait, both };

struct HaloField {
  char* arrays[2];  // by HaloSide
  size_t stride;
  uint32_t bytes;  // of each cell. Less than the stride, if a cell takes several rounds.
  uint8_t type;
  bool has_words;     // its cells consist of aligned words of 32 bits
  bool is_packed[2];  // the array is a copy of just the cells that the exchange touches
};

// As many fields as one launch takes.
inline constexpr unsigned halo_most_fields = 16;

GSHMEM_HOST_DEVICE HaloCall with_field(HaloCall call, const HaloField& field) {
  const uint32_t mixed =
      ((call.hash * 251U + field.type) * 65521U + static_cast<uint32_t>(field.stride)) *
      0x9e3779b1U;
  call.hash = static_cast<uint8_t>(mixed >> 24);
  call.cell_bytes += static_cast<uint32_t>(field.stride);
  ++call.n_fields;
  return call;
}

GSHMEM_HOST_DEVICE HaloCall halo_reduction(Op op) {
  return {0, static_cast<uint8_t>(static_cast<int>(op) + 1), 0, 0, 0};
}

GSHMEM_HOST_DEVICE Op op_of(HaloCall call) { return static_cast<Op>(call.reduction - 1); }

GSHMEM_HOST_DEVICE uint64_t flag_of(HaloCall call, uint32_t epoch) {
  call.epoch = static_cast<uint8_t>(epoch);
  return bit_cast<uint64_t>(call);
}

GSHMEM_HOST_DEVICE bool has_epoch(uint64_t flag, uint32_t epoch) {
  return bit_cast<HaloCall>(flag).epoch == static_cast<uint8_t>(epoch);
}

// The fields of a message follow each other, each with room for this many cells.
GSHMEM_HOST_DEVICE size_t padded_cells(size_t cells) { return round_up(cells, 16); }

// An inbox in GPU memory has two flags for each chunk, two slots, and two slots for packets.
class HaloInbox {
 public:
  GSHMEM_HOST_DEVICE HaloInbox(const HaloHandle& plan, const HaloChunk& chunk)
      : cells_(padded_cells(chunk.link_cells[chunk.link_cells[0] < chunk.link_cells[1] ? 1 : 0])),
        n_chunks_(static_cast<uint32_t>(((cells_ - 1) >> plan.chunk_shift) + 1)),
        capacity_(plan.capacity) {}

  [[nodiscard]] GSHMEM_HOST_DEVICE uint32_t n_chunks() const { return n_chunks_; }
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t slot_bytes() const { return cells_ * capacity_; }
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t packet_bytes() const {
    return fits_packets(4) ? 2 * smaller(slot_bytes(), halo_packet_limit) : 0;
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE bool fits_packets(uint32_t cell_bytes) const {
    return cells_ * cell_bytes <= halo_packet_limit;
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t bytes() const { return packets(1) + packet_bytes(); }

  // These three are offsets.
  [[nodiscard]] GSHMEM_HOST_DEVICE static size_t flag(uint32_t epoch, uint32_t chunk) {
    return (2 * size_t{chunk} + epoch % 2) * sizeof(uint64_t);
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t slot(uint32_t epoch) const {
    return round_up(flag(0, n_chunks_), 256) + epoch % 2 * slot_bytes();
  }
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t packets(uint32_t epoch) const {
    return slot(1) + slot_bytes() + epoch % 2 * packet_bytes();
  }

 private:
  size_t cells_;
  uint32_t n_chunks_;
  uint32_t capacity_;
};

// The pieces of work in a call: the chunks to send, and then those to receive or to fold.
GSHMEM_HOST_DEVICE uint32_t halo_items(const HaloHandle& plan, HaloPhase phase, bool reduces,
                                       uint32_t keepers) {
  if (plan.n_chunks == 0) return 0;
  const auto folds = static_cast<uint32_t>(plan.n_targets >> plan.chunk_shift) + 1;
  return (phase != HaloPhase::wait ? plan.n_chunks : 0) +
         (phase == HaloPhase::start ? 0 : keepers + (reduces ? folds : plan.n_chunks));
}

}  // namespace gshmem::detail
