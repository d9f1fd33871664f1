// The calls through which the HSA runtime reaches the kernel driver. The mock is preloaded, so it
// gets them first, and passes on those for other files.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdarg>
#include <string>

#include "fault.hpp"
#include "interpose.hpp"
#include "kfd.hpp"
#include "page_table.hpp"

namespace gshmem::mock {
namespace {

// A path of the topology in sysfs leads to the machine's folder of write_topology.cpp.
std::string redirected(std::string_view path) {
  for (const std::string_view topology :
       {"/sys/devices/virtual/kfd/kfd/topology", "/sys/class/kfd/kfd/topology"}) {
    if (!path.starts_with(topology)) continue;
    return impl::concat(GSHMEM_TOPOLOGY_FOLDER, '/', machine().model.name, '/', machine().gpus,
                        path.substr(topology.size()));
  }
  return std::string(path);
}

std::optional<int> device_named(std::string_view path) {
  constexpr std::string_view render = "/dev/dri/renderD";
  if (path == "/dev/kfd") return kfd_device;
  if (!path.starts_with(render)) return std::nullopt;
  return std::stoi(std::string(path.substr(render.size()))) - first_render_minor;
}

template <class Result, class Call>
Result with_errno(Result failure, Call call) {
  try {
    return call();
  } catch (const Refusal& refusal) {
    errno = refusal.code;
    return failure;
  }
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved

GSHMEM_INTERPOSED int open(const char* path, int flags, ...) {
  if (const auto device = device_named(path)) return open_device(*device);
  va_list rest;
  va_start(rest, flags);
  const bool creates = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return GSHMEM_NEXT(open)(path, flags, mode);
}

GSHMEM_INTERPOSED FILE* fopen(const char* path, const char* mode) {
  return GSHMEM_NEXT(fopen)(redirected(path).c_str(), mode);
}

GSHMEM_INTERPOSED DIR* opendir(const char* path) {
  return GSHMEM_NEXT(opendir)(redirected(path).c_str());
}

GSHMEM_INTERPOSED int ioctl(int descriptor, unsigned long request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* const arguments = va_arg(rest, void*);
  va_end(rest);
  if (device_of(descriptor) != kfd_device)
    return GSHMEM_NEXT(ioctl)(descriptor, request, arguments);
  return with_errno(-1, [&] {
    kfd_ioctl(request, arguments);
    return 0;
  });
}

GSHMEM_INTERPOSED void* mmap(void* address, size_t bytes, int protection, int flags, int descriptor,
                             off_t offset) noexcept {
  if ((flags & MAP_ANONYMOUS) != 0 || !device_of(descriptor)) {
    return GSHMEM_NEXT(mmap)(address, bytes, protection, flags, descriptor, offset);
  }
  return with_errno(MAP_FAILED,
                    [&] { return map_device(address, bytes, protection, flags, offset); });
}

GSHMEM_INTERPOSED void* mremap(void* pages, size_t old_bytes, size_t bytes, int flags,
                               ...) noexcept {
  va_list rest;
  va_start(rest, flags);
  void* const place = (flags & MREMAP_FIXED) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  void* const result = GSHMEM_NEXT(mremap)(pages, old_bytes, bytes, flags, place);
  if (old_bytes == 0 && result == place) {
    PageTable::of_process().note_alias(reinterpret_cast<uint64_t>(pages),
                                       reinterpret_cast<uint64_t>(place));
  }
  return result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace gshmem::mock
