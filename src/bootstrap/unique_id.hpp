// What a gshmem_unique_id_t says: where PE 0 will listen, and the key.
#pragma once

#include <gshmem.h>

#include <array>
#include <cstdint>
#include <vector>

#include "bootstrap/auth_listener.hpp"
#include "bootstrap/bootstrap.hpp"
#include "bootstrap/tcp.hpp"

namespace gshmem::impl {

struct UniqueId {
  Key key;
  std::array<uint16_t, 4> ports;  // nothing is reserved, so PE 0 takes the first that is free
  std::vector<IpAddress> addresses;

  // Fails with GSHMEM_ERR_ARGUMENT unless the bytes are as encode() made them.
  static UniqueId decode(const gshmem_unique_id_t& bytes);
  // Leaves out the addresses that do not fit: there is room for 46 of IPv4 or 11 of IPv6.
  [[nodiscard]] gshmem_unique_id_t encode() const;
};

// Maps random bits to the ports below the range from which Linux numbers outgoing connections.
inline uint16_t candidate_port(uint16_t bits) {
  return static_cast<uint16_t>(20000 + bits % 10000);
}

// PE 0's side: waits for all the others. `name` is the provider's.
Bootstrap open_root(const char* name, const UniqueId& id, const Hello& hello);

// Theirs: retries until PE 0 listens. Empty at the deadline.
Descriptor reach_root(const UniqueId& id, Deadline deadline);

}  // namespace gshmem::impl
