#include "transport/op.hpp"

#include <algorithm>
#include <span>

#include "support/error.hpp"

namespace gshmem::impl::net {
namespace {

// Calls `action(remote, local)` for each block. Scattered blocks defeat the hardware's prefetcher,
// and an atomic instruction waits for its cache line before the next can ask for its own.
template <bool writes, class Action>
void for_each_block(const Op& op, char* target, Action action) {
  constexpr size_t ahead = 16;
  const auto [block, count, target_stride, local_stride] = op.layout;
  const size_t* const indices = op.indices;
  char* const local = op.local;
  const auto remote = [&, stride = target_stride](size_t i) {
    return target + static_cast<ptrdiff_t>(indices != nullptr ? indices[i] : i) * stride;
  };
  for (size_t i = 0; i < count; ++i) {
    if (i + ahead < count) __builtin_prefetch(remote(i + ahead), writes);
    action(remote(i), local + static_cast<ptrdiff_t>(i) * local_stride);
  }
}

// `how()` gives the update, so that a constant one leaves a loop without branches.
template <class Word, class How>
void accumulate_words(const Op& op, char* target, How how) {
  for_each_block<true>(op, target, [how, block = op.layout.block](char* remote, const char* local) {
    size_t at = 0;
    do {
      Word operand;
      std::memcpy(&operand, local + at, sizeof operand);
      WordUpdate update = how();
      update.operand = operand;
      cpu_combine<Word>(remote + at, update);
    } while ((at += sizeof(Word)) < block);
  });
}

}  // namespace

void cpu_copy_indexed(const Op& op, char* target) {
  const auto copy = [&](auto block) {
    if (op.fetches()) {
      return for_each_block<false>(
          op, target, [=](const char* remote, char* local) { std::memcpy(local, remote, block); });
    }
    for_each_block<true>(op, target,
                         [=](char* remote, const char* local) { cpu_copy(remote, local, block); });
  };
  switch (op.layout.block) {
    case 4: return copy(detail::Width<4>{});
    case 8: return copy(detail::Width<8>{});
    case 16: return copy(detail::Width<16>{});
    case 24: return copy(detail::Width<24>{});
    default: return copy(op.layout.block);
  }
}

void cpu_accumulate(const Op& op, char* target) {
  const WordUpdate update = op.update;
  const bool is_real_sum = update.op == Atomic::add && update.is_floating();
  if (is_real_sum && update.bytes == 8) {
    return accumulate_words<uint64_t>(op, target,
                                      [] { return detail::accumulation<double>(gshmem::Op::sum); });
  }
  if (is_real_sum && update.bytes == 4) {
    return accumulate_words<uint32_t>(op, target,
                                      [] { return detail::accumulation<float>(gshmem::Op::sum); });
  }
  detail::with_width<8>(update.bytes, [&](auto width) {
    accumulate_words<detail::Unsigned<width()>>(op, target, [update] { return update; });
  });
}

Range Op::footprint_of_indices() const {
  constexpr size_t vast = size_t{1} << 62;
  // Not std::minmax_element, whose branches random indices would defeat.
  size_t lowest = SIZE_MAX;
  size_t highest = 0;
  for (const size_t index : std::span(indices, layout.count)) {
    lowest = std::min(lowest, index);
    highest = std::max(highest, index);
  }
  const auto stride = static_cast<size_t>(layout.target_stride);
  if (highest > vast / stride) return {target.location.offset, vast};
  return {target.location.offset + lowest * stride, (highest - lowest) * stride + layout.block};
}

size_t Op::index_limit() const {
  const size_t room = target.location.room_on(target.pe);
  return room < layout.block ? 0 : (room - layout.block) / layout.target_stride + 1;
}

void Op::locate(const Regions& regions, const void* address, const char* name) {
  const detail::Footprint touched =
      row().is_indexed ? detail::Footprint{0, 1} : detail::footprint(shape(), layout.target_stride);
  const auto* start = reinterpret_cast<const void*>(detail::address_of(address) + touched.begin);
  target.location = regions.locate(start, touched.bytes, target.pe, name).plus(-touched.begin);
  const auto [region, offset] = target.location;
  if (row().has_update && ((offset | region->alignment) & (update.bytes - 1U)) != 0) {
    fail(GSHMEM_ERR_ARGUMENT, name, " (", address, ") is not aligned to ", int{update.bytes},
         " bytes", region->is_window() ? " in every PE's buffer" : "");
  }
  if (indices == nullptr) return;
  const size_t limit = index_limit();
  const size_t* const end = indices + layout.count;
  const size_t* const bad =
      std::find_if(indices, end, [=](size_t index) { return index >= limit; });
  if (bad == end) return;
  fail(GSHMEM_ERR_ARGUMENT, "the index ", *bad, " at position ", bad - indices,
       " is out of range: from ", name, " (", address, ") on, PE ", target.pe, " has ", limit,
       " blocks of symmetric memory");
}

Op Op::piece(size_t done, size_t room, size_t most_blocks) const {
  const size_t block = layout.block;
  const size_t first = done / block;
  const size_t each = block + (indices != nullptr ? sizeof *indices : 0);
  const size_t together = std::min({room / each, most_blocks, layout.count - first});
  if (together > 1) return blocks(first, together);
  return blocks(first, 1).slice({done % block, std::min(block - done % block, room)});
}

Op Op::element(size_t done) const {
  const Op one = piece(done, update.bytes);
  WordUpdate change = update;
  std::memcpy(&change.operand, one.local, update.bytes);
  return atomic(one.target, change, nullptr, completion);
}

detail::Scatter Op::for_kernels(char* remote, int pe) const {
  using detail::Command;
  const Command::Kind command = row().has_update   ? Command::accumulate
                                : row().sends_data ? Command::put
                                                   : Command::get;
  return {Command::of(command, update, pe),
          remote,
          local,
          indices,
          layout.block,
          layout.count,
          layout.target_stride,
          layout.local_stride};
}

}  // namespace gshmem::impl::net
