// The messages of start-up: data, or the error that ends it.
#pragma once

#include <string>
#include <string_view>

#include "bootstrap/socket.hpp"

namespace gshmem::impl {

// Data if the status is GSHMEM_OK. Otherwise an error's text, or a PE's goodbye.
struct Frame {
  gshmem_status_t status = GSHMEM_OK;
  std::string payload;
};

// The most that one PE may give to an exchange.
inline constexpr size_t largest_part = size_t{1} << 20;

Transfer send_frame(int socket, gshmem_status_t status, std::string_view payload,
                    Deadline deadline);

// A frame that is garbled or has more than `most_bytes` counts as a closed connection.
Transfer receive_frame(int socket, Frame& frame, size_t most_bytes, Deadline deadline);

// Tells a PE why its job will not start. Does not wait.
void reject(const Descriptor& socket, const Error& error);

}  // namespace gshmem::impl
