// What a PE keeps for another with which it has had traffic.
#pragma once

#include <deque>
#include <list>
#include <vector>

#include "transport/network/records.hpp"

namespace gshmem::impl::net {

// Something to hand to the wire. With false it is tried again, and holds up those behind it.
using PendingOp = std::function<bool()>;

// The requests to a peer, or the replies.
struct Outlet {
  int pe;
  bool for_replies;
  bool is_listed = false;  // among those that have had a batch since the last flush of all
  size_t filled = 0;
  std::unique_ptr<std::byte[]> batch{};
  std::list<PendingOp> pending_ops{};
};

// Requests have weights, by the memory that they and their replies take. A mark is a running sum.
using Mark = uint64_t;

// A request that awaits its reply.
struct Pending {
  Mark mark;
  Kind kind;
  RegionId region{};  // of a key
  bool on_gpu = false;
  void* dest = nullptr;
  Shape shape{};
};

struct Peer {
  explicit Peer(int number) : pe(number), requests{number, false}, replies{number, true} {}

  int pe;
  Outlet requests;
  Outlet replies;

  // As the target of this PE's operations.
  Mark sent = 0;
  Mark asked = 0;   // of the last request that gets a reply
  Mark acked = 0;   // all up to here has taken effect
  Mark needed = 0;  // what a quiet waits for
  Mark fenced = 0;  // what the NIC must not overtake
  std::deque<Pending> pending;
  std::vector<Ticket> flights;  // in rising order
  Ticket last_nic_atomic = 0;
  uint64_t fences_seen = 0;
  uint64_t flushed_in_round = 0;
  int eager_flushes = 0;
  bool next_is_ordered = false;
  bool is_active = false;
  bool key_requested = false;

  // As the origin of requests.
  std::list<std::vector<std::byte>> backlog;
  size_t backlog_served = 0;  // of its first message
  int arriving = 0;           // payloads

  int silent_ticks = 0;
  bool said_goodbye = false;
  bool is_lost = false;
};

}  // namespace gshmem::impl::net
