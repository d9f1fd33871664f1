#include "bootstrap/frame.hpp"

namespace gshmem::impl {
namespace {

struct FrameHeader {
  int64_t status;
  uint64_t bytes;
};

}  // namespace

Transfer send_frame(int socket, gshmem_status_t status, std::string_view payload,
                    Deadline deadline) {
  const FrameHeader header{status, payload.size()};
  std::string bytes(reinterpret_cast<const char*>(&header), sizeof header);
  bytes += payload;
  return send_all(socket, bytes.data(), bytes.size(), deadline);
}

Transfer receive_frame(int socket, Frame& frame, size_t most_bytes, Deadline deadline) {
  FrameHeader header{};
  const Transfer result = receive_all(socket, &header, sizeof header, deadline);
  if (result != Transfer::done) return result;
  if (header.bytes > most_bytes || header.status < 0 || header.status > GSHMEM_ERR_SYSTEM) {
    return Transfer::closed;
  }
  frame = {static_cast<gshmem_status_t>(header.status), std::string(header.bytes, '\0')};
  return receive_all(socket, frame.payload.data(), frame.payload.size(), deadline);
}

void reject(const Descriptor& socket, const Error& error) {
  if (socket) send_frame(socket.get(), error.status(), error.what(), Clock::now());
}

}  // namespace gshmem::impl
