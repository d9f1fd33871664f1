// A device file is an empty memfd, known by its inode.
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <cerrno>
#include <mutex>

#include "allocations.hpp"
#include "fault.hpp"
#include "kfd.hpp"
#include "page_table.hpp"

namespace gshmem::mock {
namespace {

struct DeviceFile {
  std::once_flag once;
  int descriptor = -1;
  dev_t file_system = 0;
  std::atomic<ino_t> inode = 0;
};

constinit std::array<DeviceFile, kfd_device + 1> files;

}  // namespace

int open_device(int device) {
  if (device != kfd_device && (device < 0 || device >= machine().gpus)) {
    errno = ENOENT;
    return -1;
  }
  DeviceFile& file = files[device];
  std::call_once(file.once, [&] {
    file.descriptor = memfd_create("amdgpu-device", MFD_CLOEXEC);
    struct stat status{};
    if (fstat(file.descriptor, &status) != 0) fault("no descriptor is left for a device file");
    file.file_system = status.st_dev;
    file.inode = status.st_ino;
  });
  return fcntl(file.descriptor, F_DUPFD_CLOEXEC, 0);
}

std::optional<int> device_of(int descriptor) {
  struct stat status{};
  if (descriptor < 0 || fstat(descriptor, &status) != 0 || status.st_ino == 0) return std::nullopt;
  for (int device = 0; device <= kfd_device; ++device) {
    const DeviceFile& file = files[device];
    if (file.inode == status.st_ino && file.file_system == status.st_dev) return device;
  }
  return std::nullopt;
}

void* map_device(void* address, size_t bytes, int protection, int flags, uint64_t offset) {
  // Doorbells are at offset 0, and are never read.
  const uint64_t handle = Allocations::handle_at(offset);
  const auto allocation = handle != 0 ? Allocations::of_process().find(handle) : nullptr;
  if (allocation && !allocation->buffer) throw Refusal{EPERM};
  void* const start = allocation
                          ? mmap(address, bytes, protection, flags, allocation->buffer->file(), 0)
                          : mmap(address, bytes, protection, flags | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw Refusal{errno};
  PageTable::of_process().set_cpu_access(reinterpret_cast<uint64_t>(start),
                                         protection != PROT_NONE);
  return start;
}

}  // namespace gshmem::mock
