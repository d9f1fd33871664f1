#include "gda/soft_mlx5/cable.hpp"

#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>

#include "support/error.hpp"

namespace gshmem::test::soft {
namespace {

constexpr size_t batch_bytes = size_t{48} << 10;

// In the abstract namespace, so nothing is left behind.
struct Name : sockaddr_un {
  explicit Name(const Gid& gid) : sockaddr_un{AF_UNIX, "\0gshmem-soft-mlx5"} {
    std::memcpy(sun_path + 20, gid.data(), gid.size());
  }
  operator const sockaddr*() const { return reinterpret_cast<const sockaddr*>(this); }
};

}  // namespace

Cable::Cable(uint8_t network)
    : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)), inbox_(batch_bytes) {
  gid_[7] = network;
  if (getrandom(&gid_[8], 8, 0) != 8 || bind(socket_.get(), Name(gid_), sizeof(Name)) != 0) {
    impl::fail_errno("the software NIC's socket");
  }
}

char* Cable::send(const Gid& to, Packet packet) {
  packet.from = gid_;
  std::deque<Bytes>& batches = outboxes_[to];
  const size_t size = sizeof packet + packet.bytes;
  if (batches.empty() || batches.back().size() + size > batch_bytes) batches.emplace_back();
  Bytes& batch = batches.back();
  batch.resize(batch.size() + size);
  char* start = &*(batch.end() - size);
  std::memcpy(start, &packet, sizeof packet);
  return start + sizeof packet;
}

std::vector<Gid> Cable::flush() {
  std::vector<Gid> gone;
  for (auto& [to, batches] : outboxes_) {
    for (; !batches.empty(); batches.pop_front()) {
      const Bytes& batch = batches.front();
      if (sendto(socket_.get(), batch.data(), batch.size(), 0, Name(to), sizeof(Name)) >= 0)
        continue;
      if (errno != ECONNREFUSED) break;
      gone.push_back(to);
    }
  }
  std::erase_if(outboxes_, [](const auto& outbox) { return outbox.second.empty(); });
  return gone;
}

bool Cable::receive(const std::function<void(const Packet&, const char*)>& take) {
  int batches = 0;
  for (ssize_t size;
       batches < 16 && (size = recv(socket_.get(), inbox_.data(), batch_bytes, 0)) > 0; ++batches) {
    Packet packet{Opcode::write};
    for (const char* at = inbox_.data(); at < inbox_.data() + size;
         at += sizeof packet + packet.bytes) {
      std::memcpy(&packet, at, sizeof packet);
      take(packet, at + sizeof packet);
    }
  }
  return batches > 0;
}

}  // namespace gshmem::test::soft
