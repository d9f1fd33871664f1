// Exchanging addresses at start-up, and finding a network in which they reach each other.
#include <algorithm>
#include <random>
#include <thread>

#include "transport/verbs/connections.hpp"

namespace gshmem::impl::verbs {
namespace {

using namespace std::chrono_literals;

// What each PE publishes at start-up.
struct PeerInfo {
  uint64_t random;
  Address address;
  uint32_t largest_transfer;
  bool has_atomics;
  GidList gids;
  PortName port;

  [[nodiscard]] Address address_in(const Gid& network) const {
    Address there = address;
    there.gid = closest_gid(gids, network)->bytes;
    return there;
  }
};

PeerInfo make_peer_info(const Port& port, const Datagrams& datagrams) {
  PeerInfo info{};
  std::random_device random;
  info.random = uint64_t{random()} << 32 | random();
  info.address = port.address(datagrams.number());
  info.largest_transfer = port.largest_transfer();
  info.has_atomics = port.has_atomics();
  info.gids = port.gids();
  port.name().copy(info.port.data(), info.port.size() - 1);
  return info;
}

[[noreturn]] void fail_without_common_gid(const std::vector<PeerInfo>& peers) {
  const auto describe = [&](size_t pe) {
    std::string text = concat("PE ", pe, " on ", peers[pe].port.data(), " has");
    for (const Gid& gid : peers[pe].gids.view()) {
      text += concat(' ', to_text(gid.bytes), " (", protocol_of(gid.kind), ')');
    }
    return text;
  };
  const auto other = std::ranges::find_if(peers, [&](const PeerInfo& info) {
    return closest_gid(info.gids, peers.front().gids.gids.front()) == nullptr;
  });
  fail(GSHMEM_ERR_UNSUPPORTED, "the PEs share no kind of GID: ", describe(0), ", and ",
       describe(other - peers.begin()));
}

// Collective. Returns a PE that gets no probe from its predecessor, if there is one.
std::optional<int> probe_ring(Bootstrap& bootstrap, const Port& port, Datagrams& datagrams,
                              const Address& next, const Datagram& probe) {
  Datagrams::Route route;
  bool arrived = false;
  for (auto timeout = 50ms;; timeout *= 2) {
    // A failure here shows as a missing probe.
    (void)attempt([&] {
      if (!route) route = port.route_to(next);
      for (int i = 0; i < Datagrams::copies; ++i) datagrams.send(route, next.datagram_qp, probe);
    });
    (void)attempt([&] {
      for (const auto end = std::chrono::steady_clock::now() + timeout;;) {
        while (const auto got = datagrams.receive()) {
          arrived |=
              got->job == probe.job && got->kind == probe.kind && got->number == probe.number;
        }
        if (arrived || std::chrono::steady_clock::now() > end) break;
        std::this_thread::sleep_for(100us);
      }
    });
    const std::vector<char> all = allgather(bootstrap, static_cast<char>(arrived));
    const auto unreached = std::ranges::find(all, 0);
    if (unreached == all.end()) return std::nullopt;
    if (timeout >= 800ms) return unreached - all.begin();
  }
}

Directory directory_of(const std::vector<PeerInfo>& peers, const Gid& network) {
  Directory directory{peers.front().random, {}, UINT32_MAX, true};
  directory.addresses.reserve(peers.size());
  for (const PeerInfo& info : peers) {
    directory.addresses.push_back(info.address_in(network));
    directory.largest_transfer = std::min(directory.largest_transfer, info.largest_transfer);
    directory.has_atomics &= info.has_atomics;
  }
  return directory;
}

}  // namespace

Directory make_directory(Bootstrap& bootstrap, Port& port, Datagrams& datagrams) {
  const int me = bootstrap.rank();
  const int size = bootstrap.size();
  const std::vector<PeerInfo> peers = allgather(bootstrap, make_peer_info(port, datagrams));
  std::vector<GidList> lists(peers.size());
  std::ranges::transform(peers, lists.begin(), &PeerInfo::gids);
  const std::vector<Gid> networks = networks_to_try(lists);
  if (networks.empty()) fail_without_common_gid(peers);

  std::string first_failure;
  Datagram probe{.job = peers.front().random, .pe = static_cast<uint32_t>(me)};
  for (const Gid& network : networks) {
    port.use(*closest_gid(port.gids(), network));
    ++probe.number;
    const auto unreached =
        probe_ring(bootstrap, port, datagrams, peers[(me + 1) % size].address_in(network), probe);
    if (!unreached) return directory_of(peers, network);
    if (!first_failure.empty()) continue;
    const auto describe = [&](int pe) {
      return concat("PE ", pe, " (", peers[pe].port.data(), ", ",
                    peers[pe].address_in(network).text(), ')');
    };
    first_failure = concat(describe((*unreached + size - 1) % size), " cannot reach ",
                           describe(*unreached), " over ", protocol_of(network.kind));
  }
  fail(GSHMEM_ERR_UNSUPPORTED, first_failure,
       networks.size() > 1 ? ", and no other GID works" : "");
}

}  // namespace gshmem::impl::verbs
