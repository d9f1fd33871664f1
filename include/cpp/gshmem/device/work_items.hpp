// SPDX-License-Identifier: MIT
// Runs the work items of mailbox.hpp.
#pragma once

#include <gshmem/device/copy.hpp>
#include <gshmem/device/mailbox.hpp>

namespace gshmem::detail {

// One of `size` threads' share. It moves whole words, since a kernel may be waiting on one.
GSHMEM_DEVICE void run_work_item(WorkItem item, unsigned rank, unsigned size) {
  const char* const source = in_global_memory(item.source);
  if (item.bytes == WorkItem::update) {
    auto& change = *reinterpret_cast<Change*>(const_cast<char*>(source));
    return apply_update(item.dest, change.update, &change.old);
  }
  with_width<8>(address_of(item.dest) | address_of(source) | item.bytes, [&](auto width) {
    using Word = Unsigned<decltype(width)::value>;
    GSHMEM_NO_UNROLL
    for (unsigned at = rank * sizeof(Word); at < item.bytes; at += size * sizeof(Word)) {
      store<Order::relaxed>(reinterpret_cast<Word*>(item.dest + at),
                            *reinterpret_cast<const Word*>(source + at));
    }
  });
}

// One thread's view of the phase that its group runs.
struct Phase {
  static constexpr uint64_t not_claimed = UINT64_MAX;

  // Returns the number of the next phase's leader, once the caller has claimed it. A kernel that
  // waits leaves a phase with more than `most_work` to the library's own, until it is overdue.
  [[nodiscard]] GSHMEM_DEVICE uint64_t claim(uint64_t most_work) const {
    const Mailbox& box = mailbox();
    const uint64_t seen = load<Order::relaxed>(&key->claim);
    const uint64_t next = seen / 2;
    if (seen % 2 != 0 || load<Order::acquire>(&box.posted) <= next) return not_claimed;
    if (most_work != UINT64_MAX) {
      const uint64_t sizes =
          load<Order::relaxed>(&box.items[next % work_slots].bytes_and_followers);
      const uint64_t work = static_cast<uint32_t>(sizes) / 8 + (sizes >> 32);
      if (work > most_work && load<Order::relaxed>(&box.overdue) <= next) return not_claimed;
    }
    if (compare_exchange(&key->claim, seen, seen + 1) != seen) return not_claimed;
    ordering_fence();
    return next;
  }

  [[nodiscard]] GSHMEM_DEVICE WorkItem item(unsigned i) const {
    return mailbox().items[(first + i) % work_slots].item();
  }
  [[nodiscard]] GSHMEM_DEVICE bool is_large() const {
    return leader.bytes > WorkItem::most_for_a_thread;
  }

  // The group shares a large item, and else each thread takes whole ones.
  template <class Group>
  GSHMEM_DEVICE void run_next(Group group) const {
    run_work_item(index == 0 ? leader : item(index), is_large() ? group.rank() : 0,
                  is_large() ? group.size() : 1);
  }

  GSHMEM_DEVICE void finish() const {
    const uint64_t next = first + 1 + leader.followers;
    store<Order::release>(&mailbox().done, next);
    store<Order::release>(&key->claim, 2 * next);
  }

  [[nodiscard]] GSHMEM_DEVICE Mailbox& mailbox() const {
    return *in_global_memory(in_global_memory(key)->mailbox);
  }

  MailboxKey* key;
  uint64_t first = 0;
  WorkItem leader{};
  unsigned index = 0;  // of the thread's next item
};

// Runs phases until none is left, or another group holds the claim. The library's own kernel is
// `dedicated` to that, and can spare the registers to run every step in line.
template <bool dedicated, class Group>
GSHMEM_DEVICE void run_work_items(MailboxKey* key, Group group) {
  Phase phase{key};
  const auto step = [&](auto action) {
    if constexpr (dedicated) {
      return action(phase, group);
    } else {
      return out_of_line(action, phase, group);
    }
  };
  const auto begin = [](Phase& next, Group threads) {
    next.first =
        once(threads, [&] { return next.claim(dedicated ? UINT64_MAX : 16 * threads.size()); });
    if (next.first == Phase::not_claimed) return false;
    next.leader = next.item(0);
    next.index = next.is_large() ? 0 : threads.rank();
    return true;
  };
  GSHMEM_NO_UNROLL
  while (step(begin)) {
    if (dedicated && phase.is_large()) {
      copy_bytes(group, phase.leader.dest, phase.leader.source, phase.leader.bytes);
    } else {
      GSHMEM_NO_UNROLL
      for (; phase.index <= phase.leader.followers; phase.index += group.size()) {
        step([](const Phase& current, Group threads) { current.run_next(threads); });
      }
    }
    step([](const Phase& current, Group threads) {
      gather_writes(threads);
      if (threads.rank() == 0) current.finish();
    });
  }
}

}  // namespace gshmem::detail
