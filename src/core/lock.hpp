// A ticket lock in one PE's copy of a symmetric word: the next ticket in the high half, and the one
// being served in the low half.
#pragma once

#include "core/context.hpp"

namespace gshmem::impl {

class Lock {
 public:
  Lock(const Context& context, uint64_t* word)
      : context_(context),
        word_{context.locate_words(word, sizeof *word, 1, Regions::here, "lock"), 0} {
    context.progress().check();
    // An array of locks is spread over the job.
    const size_t n_pes = word_.location.region->peers.size();
    word_.pe = static_cast<int>(word_.location.offset / sizeof *word % n_pes);
    // Every PE must come to the same one, and a window may be too short on some.
    while (word_.location.room_on(word_.pe) < sizeof *word) word_.pe = (word_.pe + 1) % n_pes;
  }

  void take() const {
    const uint64_t old = update({.op = Atomic::add, .operand = one_ticket});
    if (being_served(old) != next_ticket(old)) await_turn(next_ticket(old));
  }

  [[nodiscard]] bool try_take() const {
    const uint64_t word = update({});
    if (being_served(word) != next_ticket(word)) return false;
    return update({.op = Atomic::set,
                   .conditional = true,
                   .operand = word + one_ticket,
                   .expected = word}) == word;
  }

  void release() const {
    context_.quiet();
    const uint64_t word = update({});
    if (being_served(word) == next_ticket(word)) fail(GSHMEM_ERR_ARGUMENT, "nobody holds the lock");
    // The low half must wrap around without a carry.
    const uint64_t step = being_served(word) == UINT32_MAX ? 1 - one_ticket : 1;
    (void)update({.op = Atomic::add, .operand = step});
  }

 private:
  static constexpr uint64_t one_ticket = uint64_t{1} << 32;
  static uint32_t next_ticket(uint64_t word) { return static_cast<uint32_t>(word >> 32); }
  static uint32_t being_served(uint64_t word) { return static_cast<uint32_t>(word); }

  __attribute__((noinline)) void await_turn(uint32_t ticket) const {
    const auto describe = [this] {
      return Awaited{{},
                     concat("the lock at ", static_cast<const void*>(word_.location.address()))};
    };
    context_.progress().wait_until([&] { return being_served(update({})) == ticket; }, describe);
  }

  [[nodiscard]] uint64_t update(const WordUpdate& change) const {
    uint64_t old = 0;
    context_.router().atomic(word_, change, &old, Completion::on_return);
    return old;
  }

  const Context& context_;
  Target word_;
};

}  // namespace gshmem::impl
