// SPDX-License-Identifier: MIT
// Waiting in a way that notices a failure, and that runs the network's work items meanwhile.
#pragma once

#include <gshmem/device/alarm.hpp>
#include <gshmem/device/copy.hpp>
#include <gshmem/device/mailbox.hpp>
#include <gshmem/device/watchdog.hpp>

namespace gshmem::detail {

// One of `size` threads' share. It moves whole words, since a kernel may be waiting on one.
GSHMEM_DEVICE void run_work_item(WorkItem item, unsigned rank, unsigned size) {
  if (item.bytes == WorkItem::update) {
    auto& change = *reinterpret_cast<Change*>(const_cast<char*>(item.source));
    change.old = apply_update(item.dest, change.update);
    return;
  }
  with_width<8>(address_of(item.dest) | address_of(item.source) | item.bytes, [&](auto width) {
    using Word = Unsigned<decltype(width)::value>;
    GSHMEM_NO_UNROLL
    for (unsigned at = rank * sizeof(Word); at < item.bytes; at += size * sizeof(Word)) {
      store<Order::relaxed>(reinterpret_cast<Word*>(item.dest + at),
                            *reinterpret_cast<const Word*>(item.source + at));
    }
  });
}

// The number of the work item that leads the next phase, once the caller has claimed it. A kernel
// that waits leaves a phase with more than `most_work` to the library's own, until it is overdue.
inline constexpr uint64_t not_claimed = UINT64_MAX;
GSHMEM_DEVICE uint64_t take_work_items(MailboxKey& key, uint64_t most_work) {
  const Mailbox& box = *in_global_memory(key.mailbox);
  const uint64_t claim = load<Order::relaxed>(&key.claim);
  const uint64_t next = claim / 2;
  if (claim % 2 != 0 || load<Order::acquire>(&box.posted) <= next) return not_claimed;
  if (most_work != UINT64_MAX) {
    const uint64_t sizes = load<Order::relaxed>(&box.items[next % work_slots].bytes_and_followers);
    const uint64_t work = static_cast<uint32_t>(sizes) / 8 + (sizes >> 32);
    if (work > most_work && load<Order::relaxed>(&box.overdue) <= next) return not_claimed;
  }
  if (compare_exchange(&key.claim, claim, claim + 1) != claim) return not_claimed;
  ordering_fence();
  return next;
}

// Runs phases until none is left, or another group holds the claim. The library's own kernel is
// `dedicated` to that, and can spare the registers for a fast copy.
template <bool dedicated, class Group>
GSHMEM_DEVICE void run_work_items(MailboxKey* mailbox_key, Group group) {
  MailboxKey& key = *in_global_memory(mailbox_key);
  const auto take = [&] {
    return take_work_items(key, dedicated ? UINT64_MAX : 16 * group.size());
  };
  GSHMEM_NO_UNROLL
  for (uint64_t first; (first = once(group, take)) != not_claimed;) {
    const auto item = [&](unsigned i) {
      return key.mailbox->items[(first + i) % work_slots].item();
    };
    const WorkItem leader = item(0);
    const unsigned followers = leader.followers;
    const bool is_large = leader.bytes > WorkItem::most_for_a_thread;
    if (dedicated && is_large) {
      copy_bytes(group, leader.dest, leader.source, leader.bytes);
    } else {
      GSHMEM_NO_UNROLL
      for (unsigned i = is_large ? 0 : group.rank(); i <= followers; i += group.size()) {
        run_work_item(dedicated && i == 0 ? leader : item(i), is_large ? group.rank() : 0,
                      is_large ? group.size() : 1);
      }
    }
    gather_writes(group);
    if (group.rank() != 0) continue;
    const uint64_t next = first + 1 + followers;
    store<Order::release>(&in_global_memory(key.mailbox)->done, next);
    store<Order::release>(&key.claim, 2 * next);
  }
}

// Runs pending work items, and returns whether the job is healthy. Both are read across the bus, so
// unless `thoroughly` only a grid's first block looks, and only for work items.
template <class Group>
GSHMEM_DEVICE_OUTLINED bool check_host(const TeamState* state, Group group, bool thoroughly) {
  if (thoroughly && !group.all(group.rank() != 0 || !job_failed(*state))) return false;
  if (state->mailbox != nullptr && (thoroughly || in_first_block())) {
    run_work_items<false>(state->mailbox, group);
  }
  return true;
}

template <class Done>
GSHMEM_DEVICE bool poll(Done& done) {
  GSHMEM_NO_UNROLL
  for (unsigned left = 32; !done(); pause()) {
    if (--left == 0) return false;
  }
  return true;
}

// Each thread of the group that `watches` polls until its `done()`. Then the group synchronizes,
// and all get true; or false if the job fails first. `describe()` gives the AwaitedWord. A wait for
// the proxy has none, since the proxy reports its own.
template <class Group, class Done, class Describe = std::nullptr_t>
GSHMEM_DEVICE bool spin(const TeamState& state, Group group, bool watches, Done done,
                        [[maybe_unused]] Describe describe = nullptr) {
  bool is_done = !watches;
  GSHMEM_NO_UNROLL
  for (unsigned round = 1;; ++round) {
    if (!is_done) is_done = poll(done);
    if (__builtin_expect(group.all(is_done), 1)) return true;
    if (!check_host(&state, group, round % 32 == 0)) return false;
    if constexpr (!std::is_null_pointer_v<Describe>) {
      if (round % 32 == 0 && !is_done) round = check_watchdog(&state, round, describe());
    }
  }
}

template <class Done, class Describe>
GSHMEM_DEVICE bool spin(const Handle& handle, Done done, Describe describe) {
  return spin(handle.memory->state, Thread{}, true, done, describe);
}

}  // namespace gshmem::detail
