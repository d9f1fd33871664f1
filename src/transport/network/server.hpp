// Serves the requests of peers. It waits for no peer: a request that cannot be served yet stays in
// its peer's backlog, which the origin's credit bounds.
#pragma once

#include "transport/network/registry.hpp"

namespace gshmem::impl::net {

class Server {
 public:
  Server(const Regions& regions, int my_pe, Channels& channels, GpuStager& stager,
         Registry& registry);

  [[nodiscard]] const Bounce& bounce() const { return bounce_; }

  void receive(Peer& peer, std::span<const std::byte> message);
  // Works on the backlogs.
  void resume();

 private:
  // Returns how many bytes it has served.
  size_t serve(Peer& peer, std::span<const std::byte> message);
  [[nodiscard]] bool can_serve(const Peer& peer, const Record& record) const;
  // Fails unless this PE has all the bytes.
  [[nodiscard]] Location locate(const Record& record, const Shape& shape) const;

  void put(const Record& record, const std::byte* body);
  void get(Peer& peer, const Record& record, const std::byte* body);
  void atomic(Peer& peer, const Record& record, const std::byte* body);
  void payload(Peer& peer, const Record& record);
  // Returns the place for the data.
  std::byte* reply(Peer& peer, size_t bytes);

  const Regions& regions_;
  int my_pe_;
  Channels& channels_;
  GpuStager& stager_;
  Registry& registry_;
  size_t largest_piece_;
  Bounce bounce_{Bounce::large, 8};
  std::vector<Peer*> stalled_;
};

// The record at the start of the bytes. Fails unless all of it is there.
Record first_record(std::span<const std::byte> bytes);

}  // namespace gshmem::impl::net
