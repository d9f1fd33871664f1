// A small message with file descriptors, on a Unix socket.
#pragma once

#include <array>
#include <cstddef>

#include "bootstrap/socket.hpp"

namespace gshmem::impl {

struct DescriptorMessage {
  static constexpr size_t slots = 16;

  int lost_pe = -1;                           // if set, the exchange is off
  std::array<Descriptor, slots> descriptors;  // any may be empty
  bool truncated = false;                     // the receiver had no room for some
};

// If the kernel refuses the descriptors, sends the message without them. A closed socket is not
// reported: it shows at the next receive.
void send_descriptors(int socket, const DescriptorMessage& passed);

// Does not wait: Transfer::late says that nothing has come.
Transfer receive_descriptors(int socket, DescriptorMessage& passed);

}  // namespace gshmem::impl
