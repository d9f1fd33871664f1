#include "buffer.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

#include "fault.hpp"

namespace gshmem::mock {
namespace {

constexpr off_t description_bytes = sizeof(Buffer::Description);
// Their size cannot change, which also tells them from other files.
constexpr int seals = F_SEAL_GROW | F_SEAL_SHRINK;

struct stat status_of(int file) {
  struct stat status{};
  if (fstat(file, &status) != 0) throw Refusal{errno};
  return status;
}

int duplicate(int file) {
  const int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) throw Refusal{errno};
  return copy;
}

}  // namespace

Buffer::Buffer(int gpu, uint64_t bytes, uint32_t flags)
    : file_(memfd_create("amdgpu-buffer", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  if (!file_ || ftruncate(file(), bytes + description_bytes) != 0 ||
      fcntl(file(), F_ADD_SEALS, seals) != 0) {
    throw Refusal{ENOMEM};
  }
  describe({bytes, gpu, flags, 0, 0, {}});
}

Buffer::Buffer(impl::Descriptor file) : file_(std::move(file)) {
  if (fcntl(file_.get(), F_GET_SEALS) != seals) throw Refusal{EINVAL};
}

Buffer Buffer::from_dma_buf(int descriptor) {
  return Buffer(impl::Descriptor(duplicate(descriptor)));
}

int Buffer::to_dma_buf() const { return duplicate(file()); }

Buffer::ShareHandle Buffer::to_share_handle() const {
  return {static_cast<uint32_t>(getpid()), static_cast<uint32_t>(file()),
          static_cast<uint32_t>(status_of(file()).st_ino), 0};
}

Buffer Buffer::from_share_handle(const ShareHandle& handle) {
  const auto [process, descriptor, inode, unused] = handle;
  // The number may by now be that of another file, which must not be opened.
  const std::string path = impl::concat("/proc/", process, "/fd/", descriptor);
  const impl::Descriptor found(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!found || static_cast<uint32_t>(status_of(found.get()).st_ino) != inode)
    throw Refusal{EINVAL};
  const std::string own_path = impl::concat("/proc/self/fd/", found.get());
  return Buffer(impl::Descriptor(open(own_path.c_str(), O_RDWR | O_CLOEXEC)));
}

Buffer::Description Buffer::description() const {
  Description found{};
  const off_t place = status_of(file()).st_size - description_bytes;
  if (pread(file(), &found, sizeof found, place) != description_bytes) throw Refusal{EINVAL};
  return found;
}

void Buffer::describe(const Description& description) const {
  if (pwrite(file(), &description, sizeof description, description.bytes) != description_bytes) {
    throw Refusal{ENOMEM};
  }
}

}  // namespace gshmem::mock
