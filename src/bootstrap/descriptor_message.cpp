#include "bootstrap/descriptor_message.hpp"

#include <sys/socket.h>

#include <bitset>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <thread>

namespace gshmem::impl {
namespace {

// One sendmsg of a few bytes, which a Unix socket never splits.
struct Message {
  Message() {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;

  std::array<Descriptor, DescriptorMessage::slots> take_descriptors() {
    std::array<Descriptor, DescriptorMessage::slots> taken;
    const cmsghdr* rights = CMSG_FIRSTHDR(&header);
    if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return taken;
    for (size_t i = 0; i < taken.size() && CMSG_LEN(i * sizeof(int)) < rights->cmsg_len; ++i) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(rights) + i * sizeof fd, sizeof fd);
      taken[i] = Descriptor(fd);
    }
    return taken;
  }

  struct {
    int32_t lost_pe;
    uint32_t filled_slots;  // a bit for each
  } label{};
  iovec data{&label, sizeof label};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int) * DescriptorMessage::slots)> control{};
  msghdr header{};
};

}  // namespace

void send_descriptors(int socket, const DescriptorMessage& passed) {
  Message message;
  message.label.lost_pe = passed.lost_pe;
  auto* rights = reinterpret_cast<cmsghdr*>(message.control.data());
  size_t bytes = 0;
  for (size_t slot = 0; slot < DescriptorMessage::slots; ++slot) {
    const int fd = passed.descriptors[slot].get();
    if (fd < 0) continue;
    std::memcpy(CMSG_DATA(rights) + bytes, &fd, sizeof fd);
    bytes += sizeof fd;
    message.label.filled_slots |= 1U << slot;
  }
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(bytes);
  message.header.msg_controllen = bytes > 0 ? CMSG_SPACE(bytes) : 0;

  const Deadline deadline = after(std::chrono::seconds(5));
  while (sendmsg(socket, &message.header, MSG_NOSIGNAL) < 0) {
    // The limit on descriptors in flight counts all of a user's processes, so it may soon clear.
    if ((errno == ETOOMANYREFS || errno == EINTR || errno == EAGAIN) && Clock::now() < deadline) {
      std::this_thread::sleep_for(milliseconds(1));
    } else if (message.label.filled_slots != 0) {
      message.label.filled_slots = 0;
      message.header.msg_controllen = 0;
    } else {
      return;
    }
  }
}

Transfer receive_descriptors(int socket, DescriptorMessage& passed) {
  Message message;
  const ssize_t bytes = recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC);
  if (bytes < 0 && (errno == EAGAIN || errno == EINTR)) return Transfer::late;
  if (bytes <= 0) return Transfer::closed;
  // They are open now, whatever the label says.
  std::array<Descriptor, DescriptorMessage::slots> received = message.take_descriptors();
  if (bytes != sizeof message.label) return Transfer::closed;

  passed.lost_pe = message.label.lost_pe;
  passed.truncated = (message.header.msg_flags & MSG_CTRUNC) != 0;
  const std::bitset<DescriptorMessage::slots> filled(message.label.filled_slots);
  for (size_t slot = 0, next = 0; slot < DescriptorMessage::slots; ++slot) {
    if (filled[slot]) passed.descriptors[slot] = std::move(received[next++]);
  }
  return Transfer::done;
}

}  // namespace gshmem::impl
