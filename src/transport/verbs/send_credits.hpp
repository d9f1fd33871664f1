// Accounts for the work requests on all send queues of a PE. Devices need not report an overflow,
// so nothing is posted without room here: on its queue, in the completion queue that all share, and
// among the send buffers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "transport/network/wire.hpp"

namespace gshmem::impl::verbs {

class SendCredits {
 public:
  using Index = uint16_t;
  static constexpr Index none = UINT16_MAX;

  struct Limits {
    Index depth;     // requests on one queue; at least 4
    Index requests;  // on all queues; at least 8
    Index buffers;   // at least 4, of which one queue may hold a quarter
  };

  // One connection's requests, oldest first.
  struct Queue {
    Index first = none;
    Index last = none;
    Index requests = 0;
    Index buffers = 0;
    Index unsignalled = 0;  // at its end: no completion will retire these
  };

  // What a request holds until it completes.
  struct Claim {
    std::optional<Ticket> ticket{};
    bool buffer = false;
    bool signal = false;  // even if it holds nothing
  };

  struct Entry {
    Index index;
    Index buffer;
    bool signalled;
  };

  explicit SendCredits(const Limits& limits)
      : limits_(limits),
        signal_every_(limits.depth / 4),
        records_(limits.requests),
        free_records_(limits.requests),
        free_buffers_(limits.buffers) {
    std::iota(free_records_.rbegin(), free_records_.rend(), 0);
    std::iota(free_buffers_.rbegin(), free_buffers_.rend(), 0);
  }

  [[nodiscard]] bool empty() const { return free_records_.size() == records_.size(); }

  [[nodiscard]] bool has_room(const Queue& queue, bool buffer) const {
    return queue.requests < limits_.depth && !free_records_.empty() &&
           (!buffer || (!free_buffers_.empty() && queue.buffers < limits_.buffers / 4));
  }

  // A request asks for a completion only if it holds something, or to retire a run of others. Such
  // runs never hold more than half of the credits, so completions always return the rest.
  Entry add(Queue& queue, const Claim& claim) {
    const bool signalled = claim.ticket || claim.buffer || claim.signal ||
                           queue.unsignalled + 1 >= signal_every_ ||
                           free_records_.size() <= records_.size() / 2;
    const Entry entry{take(free_records_), claim.buffer ? take(free_buffers_) : none, signalled};
    records_[entry.index] = {claim.ticket, entry.buffer, none};
    (queue.requests++ == 0 ? queue.first : records_[queue.last].next) = entry.index;
    queue.last = entry.index;
    if (claim.buffer) ++queue.buffers;
    queue.unsignalled = signalled ? 0 : queue.unsignalled + 1;
    return entry;
  }

  // A completion stands for all earlier requests of its queue too. Only its own can have a ticket.
  std::optional<Ticket> retire(Queue& queue, Index completed) {
    while (pop(queue) != completed) {
    }
    return records_[completed].ticket;
  }

  // For a connection that has failed.
  void abandon(Queue& queue) {
    while (queue.requests > 0) pop(queue);
    queue.unsignalled = 0;
  }

 private:
  struct Record {
    std::optional<Ticket> ticket;
    Index buffer = none;
    Index next = none;
  };

  // Last in, first out, which keeps the entries in the cache.
  static Index take(std::vector<Index>& free) {
    const Index index = free.back();
    free.pop_back();
    return index;
  }

  Index pop(Queue& queue) {
    const Index index = queue.first;
    const Record& record = records_[index];
    queue.first = record.next;
    --queue.requests;
    free_records_.push_back(index);
    if (record.buffer != none) {
      --queue.buffers;
      free_buffers_.push_back(record.buffer);
    }
    return index;
  }

  Limits limits_;
  int signal_every_;
  std::vector<Record> records_;
  std::vector<Index> free_records_;
  std::vector<Index> free_buffers_;
};

}  // namespace gshmem::impl::verbs
