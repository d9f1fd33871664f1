// Owned file descriptors. None has the number of a standard stream that the program has closed,
// since a stray printf would then write into shared memory or a socket.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace gshmem::impl {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {
    if (fd < 0 || fd > STDERR_FILENO) return;
    fd_ = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ::close(fd);
  }
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() { reset(); }

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void reset() {
    if (fd_ >= 0) ::close(std::exchange(fd_, -1));
  }

 private:
  int fd_ = -1;
};

// Occupies the closed standard streams while MPI, PMIx or a GPU runtime opens its own descriptors.
// Reads and writes on them still fail with EBADF.
class StandardStreamsReserved {
 public:
  StandardStreamsReserved() {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
      held_[stream] = fcntl(stream, F_GETFD) < 0 ? ::open("/", O_PATH | O_CLOEXEC) : -1;
    }
  }
  StandardStreamsReserved(const StandardStreamsReserved&) = delete;
  StandardStreamsReserved& operator=(const StandardStreamsReserved&) = delete;
  ~StandardStreamsReserved() {
    for (const int fd : held_) {
      // Another thread may have redirected the stream meanwhile.
      if (fd >= 0 && (fcntl(fd, F_GETFL) & O_PATH) != 0) ::close(fd);
    }
  }

 private:
  std::array<int, 3> held_{};
};

}  // namespace gshmem::impl
