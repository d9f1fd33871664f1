// Which port a PE uses, and which of the port's addresses. Nothing here touches a device.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gshmem::impl::verbs {

// An active port.
struct Candidate {
  std::string device;
  int port = 1;
  bool infiniband = false;
  double rate = 0;  // Gb/s
  std::string pci;  // empty for a device in software

  [[nodiscard]] std::string name() const;  // "mlx5_0 port 1"
};

// The PE's distance to each of the ports, in any unit.
using Distances = std::function<std::vector<int>(std::span<const Candidate>)>;

// Which of its ports a PE takes.
struct Preference {
  // Ports of one rate and link layer are of one class. The fastest class is 0, and InfiniBand comes
  // before Ethernet of its rate. Ports that the user has named are all of one class.
  int port_class = 0;
  // The name of the port to take if the class has it. Otherwise it is the nearest, and the PEs of a
  // node share equally near ones round-robin.
  std::string rail{};
};

int count_classes(std::span<const Candidate> ports, bool named);
// There is at least one port. Beyond the last class, it takes that.
Candidate choose_port(std::vector<Candidate> ports, bool named, const Distances& distances,
                      int local_rank, const Preference& preference = {});

// From the best to the worst. GIDs of different kinds never reach each other.
enum class GidKind : uint8_t { infiniband, ipv4, ipv6, link_local, roce_v1 };

struct Gid {
  using Bytes = std::array<uint8_t, 16>;

  Bytes bytes{};
  uint8_t index = 0;
  GidKind kind = GidKind::infiniband;
};

GidKind kind_of_roce_v2(const Gid::Bytes& bytes);
const char* protocol_of(GidKind kind);  // "RoCE v2"
std::string to_text(const Gid::Bytes& bytes);

// The GIDs that a PE offers.
struct GidList {
  std::array<Gid, 8> gids{};
  uint8_t count = 0;

  // Keeps the best that fit.
  static GidList of(std::vector<Gid> all);
  [[nodiscard]] std::span<const Gid> view() const { return {gids.data(), count}; }
};

// The GID of `anchor`'s kind that shares the longest prefix with it, or null.
const Gid* closest_gid(const GidList& list, const Gid& anchor);

// Each of PE 0's GIDs stands for a network, in which every PE uses its closest GID. Returns those
// in which all PEs have one, in the order to try them: by kind, then by the longest common
// prefix.
std::vector<Gid> networks_to_try(std::span<const GidList> by_pe);

}  // namespace gshmem::impl::verbs
