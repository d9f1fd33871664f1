// Serves the requests of peers. One that cannot be served yet stays in its origin's backlog, which
// the origin's credit bounds.
#pragma once

#include "transport/network/channels.hpp"
#include "transport/network/registry.hpp"

namespace gshmem::impl::net {

class Server {
 public:
  Server(const Regions& regions, int my_pe, Channels& channels, GpuStager& stager,
         Registry& registry);

  [[nodiscard]] const Bounce& bounce() const { return bounce_; }

  void receive(int pe, std::span<const std::byte> message);
  // Works on the backlogs.
  void resume();

 private:
  struct Origin {
    explicit Origin(int number) : pe(number) {}

    int pe;
    std::list<std::vector<std::byte>> backlog;
    size_t backlog_served = 0;     // of its first message
    int arriving = 0;              // payloads
    GpuStager::Serial staged = 0;  // its replies stay behind this
    GpuStager::Serial fenced = 0;  // the last before a fence; the CPU's stores stay behind it
  };

  // Returns how many bytes it has served.
  size_t serve(Origin& origin, std::span<const std::byte> message);
  // These return false if the request must wait.
  bool serve(Origin& origin, const Record& record, const std::byte* body);
  bool execute(Origin& origin, Op op, bool fetches);
  bool move_payload(Origin& origin, const Op& op);
  // Returns the place for the data.
  std::byte* reply(int pe, size_t bytes);

  const Regions& regions_;
  int my_pe_;
  Channels& channels_;
  GpuStager& stager_;
  Registry& registry_;
  size_t largest_piece_;
  Bounce bounce_{Bounce::large, 8};
  PeerTable<Origin> origins_;
  std::vector<Origin*> stalled_;
};

}  // namespace gshmem::impl::net
