#include "transport/verbs/choice.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "support/text.hpp"
#include "transport/nic/locality.hpp"

namespace gshmem::impl::verbs {
namespace {

constexpr std::array<uint8_t, 12> ipv4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

bool is_ipv4(const Gid::Bytes& bytes) {
  return std::equal(ipv4_prefix.begin(), ipv4_prefix.end(), bytes.begin());
}

int shared_bits(const Gid& a, const Gid& b) {
  int bits = 0;
  for (size_t i = 0; i < a.bytes.size(); ++i) {
    const auto difference = static_cast<uint8_t>(a.bytes[i] ^ b.bytes[i]);
    bits += std::countl_zero(difference);
    if (difference != 0) break;
  }
  return bits;
}

std::pair<double, bool> class_of(const Candidate& port) { return {port.rate, port.infiniband}; }

// From the best to the worst.
using Classes = std::set<std::pair<double, bool>, std::greater<>>;
Classes classes_of(std::span<const Candidate> ports) {
  Classes classes;
  for (const Candidate& port : ports) classes.insert(class_of(port));
  return classes;
}

}  // namespace

std::string Candidate::name() const { return concat(device, " port ", port); }

int count_classes(std::span<const Candidate> ports, bool named) {
  return named ? 1 : static_cast<int>(classes_of(ports).size());
}

Candidate choose_port(std::vector<Candidate> ports, bool named, const Distances& distances,
                      int local_rank, const Preference& preference) {
  if (!named) {
    const Classes classes = classes_of(ports);
    const auto wanted =
        *std::next(classes.begin(), std::min<size_t>(preference.port_class, classes.size() - 1));
    std::erase_if(ports, [&](const Candidate& port) { return class_of(port) != wanted; });
  }
  const auto on_rail = std::ranges::find(ports, preference.rail, &Candidate::name);
  if (on_rail != ports.end()) return *on_rail;
  if (ports.size() == 1) return ports.front();  // spares reading the machine's topology
  return ports[nearest(distances(ports), local_rank)];
}

GidKind kind_of_roce_v2(const Gid::Bytes& bytes) {
  if (is_ipv4(bytes)) return GidKind::ipv4;
  return bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80 ? GidKind::link_local : GidKind::ipv6;
}

const char* protocol_of(GidKind kind) {
  if (kind == GidKind::infiniband) return "InfiniBand";
  return kind == GidKind::roce_v1 ? "RoCE v1" : "RoCE v2";
}

std::string to_text(const Gid::Bytes& bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4(bytes) ? inet_ntop(AF_INET, &bytes[ipv4_prefix.size()], text.data(), text.size())
                        : inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

GidList GidList::of(std::vector<Gid> all) {
  std::ranges::sort(all, {}, [](const Gid& gid) { return std::pair(gid.kind, gid.index); });
  GidList list;
  list.count = static_cast<uint8_t>(std::min(all.size(), list.gids.size()));
  std::copy_n(all.begin(), list.count, list.gids.begin());
  return list;
}

const Gid* closest_gid(const GidList& list, const Gid& anchor) {
  const Gid* best = nullptr;
  for (const Gid& gid : list.view()) {
    if (gid.kind != anchor.kind) continue;
    if (best == nullptr || shared_bits(gid, anchor) > shared_bits(*best, anchor)) best = &gid;
  }
  return best;
}

std::vector<Gid> networks_to_try(std::span<const GidList> by_pe) {
  // The fewest bits that any PE's address shares with the anchor; negative if a PE has none.
  const auto common_prefix = [&](const Gid& anchor) {
    int least = 128;
    for (const GidList& list : by_pe) {
      const Gid* gid = closest_gid(list, anchor);
      least = std::min(least, gid != nullptr ? shared_bits(*gid, anchor) : -1);
    }
    return least;
  };
  std::vector<Gid> anchors;
  for (const Gid& anchor : by_pe.front().view()) {
    if (common_prefix(anchor) >= 0) anchors.push_back(anchor);
  }
  std::ranges::sort(anchors, {}, [&](const Gid& gid) {
    return std::tuple(gid.kind, -common_prefix(gid), gid.index);
  });
  return anchors;
}

}  // namespace gshmem::impl::verbs
