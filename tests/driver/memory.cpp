#include "driver/memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "driver/sharing.hpp"
#include "support/error.hpp"

namespace gshmem::test {
namespace {

using detail::address_of;
using impl::fail;
using impl::MemoryKind;

ino_t file_of(int fd) {
  struct stat file{};
  return fstat(fd, &file) == 0 ? file.st_ino : 0;
}

// Private pages are first replaced by shared ones.
char* map_again(void* pages, size_t bytes) {
  constexpr size_t alignment = size_t{2} << 20;
  constexpr int moved = MREMAP_MAYMOVE | MREMAP_FIXED;
  const size_t reserved = bytes + alignment;
  auto* const room =
      static_cast<char*>(mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (room == MAP_FAILED) impl::fail_errno("mmap");
  char* const start = room + (0 - address_of(room)) % alignment;
  munmap(room, start - room);
  munmap(start + bytes, room + alignment - start);
  if (mremap(pages, 0, bytes, moved, start) != MAP_FAILED) return start;
  constexpr int shared = MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED;
  if (mmap(start, bytes, PROT_READ | PROT_WRITE, shared, -1, 0) == MAP_FAILED ||
      mremap(std::memcpy(start, pages, bytes), 0, bytes, moved, pages) == MAP_FAILED) {
    impl::fail_errno("cannot map pinned memory again");
  }
  return start;
}

}  // namespace

Memory& Memory::of_process() {
  static auto* memory = new Memory;  // streams may outlive the exit handlers
  return *memory;
}

int Memory::make_file(size_t bytes) {
  if (bytes > card_bytes) fail(GSHMEM_ERR_NO_MEMORY, "the test GPU has only 16 GiB");
  if (const char* most = std::getenv("GSHMEM_TEST_LARGEST_MIB");
      most != nullptr && bytes > std::stoul(most) << 20) {
    fail(GSHMEM_ERR_NO_MEMORY, "the test GPU has only ", most, " MiB free");
  }
  const int fd = memfd_create("gshmem-test-gpu", MFD_CLOEXEC);
  if (fd < 0) impl::fail_errno("memfd");
  if (ftruncate(fd, static_cast<off_t>(bytes)) != 0) {
    close(fd);
    fail(GSHMEM_ERR_NO_MEMORY, "the test GPU is out of memory");
  }
  return fd;
}

// Spoiling all of it would take too long.
void Memory::spoil(void* start, size_t bytes) {
  std::memset(start, 0xa5, std::min<size_t>(bytes, 512 << 10));
}

void* Memory::allocate(size_t bytes, int gpu, std::optional<OwnKind> own) {
  const int fd = make_file(bytes);
  void* allocation =
      map({.bytes = bytes, .kind = MemoryKind::gpu, .fd = fd, .gpu = gpu, .own = own}, MAP_SHARED);
  spoil(allocation, bytes);
  return allocation;
}

impl::IpcHandle Memory::export_memory(void* allocation) {
  const std::scoped_lock lock(mutex_);
  const Range& range = ranges_.at(address_of(allocation));
  if (range.source || range.own > OwnKind::coarse) fail(GSHMEM_ERR_GPU, "invalid argument");
  const Export exported{getpid(),    range.fd,  file_of(range.fd),    address_of(allocation),
                        range.bytes, range.gpu, range.own.has_value()};
  impl::IpcHandle handle{};
  std::memcpy(handle.data(), &exported, sizeof exported);
  return handle;
}

int Memory::gpu_of(const impl::IpcHandle& handle) {
  int gpu = 0;
  std::memcpy(&gpu, &handle[offsetof(Export, gpu)], sizeof gpu);
  return gpu;
}

void* Memory::import_memory(const impl::IpcHandle& handle, int for_gpu, bool broken) {
  Export exported{};
  std::memcpy(&exported, handle.data(), sizeof exported);
  if (exported.pid == getpid()) fail(GSHMEM_ERR_GPU, "a process cannot import its own memory");
  if (exported.own) refuse_overlap(exported, for_gpu);
  const std::string path = impl::concat("/proc/", exported.pid, "/fd/", exported.fd);
  const int fd = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (fd < 0 || file_of(fd) != exported.file) {
    if (fd >= 0) close(fd);
    fail(GSHMEM_ERR_GPU, "the exported memory is gone");
  }
  return map({.bytes = exported.bytes,
              .kind = MemoryKind::gpu,
              .fd = fd,
              .gpu = exported.gpu,
              .source = exported,
              .for_gpu = for_gpu},
             broken ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
}

void Memory::refuse_overlap(const Export& exported, int for_gpu) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [start, range] : ranges_) {
    if (range.source && range.source->pid == exported.pid && range.for_gpu == for_gpu &&
        range.source->base < exported.base + exported.bytes &&
        exported.base < range.source->base + range.bytes) {
      fail(GSHMEM_ERR_GPU, "the resource is already mapped");
    }
  }
}

void Memory::unmap(void* allocation) {
  const std::scoped_lock lock(mutex_);
  const Range range = ranges_.extract(address_of(allocation)).mapped();
  if (range.source && range.source->own) --imports_.open;
  constexpr int reserved = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  if (range.own && mmap(allocation, range.bytes, PROT_NONE, reserved, -1, 0) != MAP_FAILED) {
    freed_.emplace_hint(freed_.lower_bound(range.bytes), range.bytes, allocation);
  } else {
    munmap(allocation, range.bytes);
  }
  close(range.fd);
}

impl::GpuAllocation Memory::inspect(const void* address) {
  using Found = impl::GpuAllocation;
  const std::scoped_lock lock(mutex_);
  const auto found = find(address);
  if (found == ranges_.end() || found->second.kind != MemoryKind::gpu) return {};
  const Range& range = found->second;
  constexpr std::array kinds{Found::plain, Found::plain, Found::vmm, Found::stream_ordered,
                             Found::managed};
  return {kinds.at(static_cast<size_t>(range.own.value_or(OwnKind::plain))),
          reinterpret_cast<char*>(found->first),
          range.bytes,
          range.id,
          range.own != OwnKind::coarse,
          &sharing_of(range.gpu)};
}

ImportCounts Memory::import_counts() {
  const std::scoped_lock lock(mutex_);
  return imports_;
}

void* Memory::pin(void* pages, size_t bytes, bool elsewhere) {
  const std::scoped_lock lock(mutex_);
  if (find(pages) != ranges_.end()) fail(GSHMEM_ERR_GPU, "the range is already pinned");
  char* const for_kernels = elsewhere ? map_again(pages, bytes) : static_cast<char*>(pages);
  Range range{.bytes = bytes, .kind = MemoryKind::pinned, .fd = -1, .for_kernels = for_kernels};
  ranges_[address_of(for_kernels)] = range;
  if (elsewhere) range.kind = MemoryKind::pageable;
  ranges_[address_of(pages)] = range;
  return for_kernels;
}

void Memory::note_mapped(void* start, size_t bytes, int gpu) {
  const std::scoped_lock lock(mutex_);
  ranges_[address_of(start)] = {bytes, MemoryKind::gpu, -1, gpu, ++last_id_, OwnKind::vmm};
}

void Memory::forget(void* start) {
  const std::scoped_lock lock(mutex_);
  const auto range = ranges_.extract(address_of(start));
  if (range.empty() || range.mapped().kind != MemoryKind::pageable) return;
  ranges_.erase(address_of(range.mapped().for_kernels));
  munmap(range.mapped().for_kernels, range.mapped().bytes);
}

MemoryKind Memory::kind_of(const void* address) {
  const std::scoped_lock lock(mutex_);
  const auto range = find(address);
  return range != ranges_.end() ? range->second.kind : MemoryKind::pageable;
}

void* Memory::pinned_address(const void* address) {
  const std::scoped_lock lock(mutex_);
  const auto range = find(address);
  if (range == ranges_.end() || range->second.for_kernels == nullptr) return nullptr;
  return range->second.for_kernels + (address_of(address) - range->first);
}

bool Memory::is_hosts_alias(const void* address) {
  const void* for_kernels = pinned_address(address);
  return for_kernels != nullptr && for_kernels != address;
}

void Memory::check_copy(const void* address, size_t bytes) {
  const std::scoped_lock lock(mutex_);
  const auto range = find(address);
  if (range != ranges_.end() && address_of(address) + bytes > range->first + range->second.bytes) {
    fail(GSHMEM_ERR_GPU, "a copy runs over the end of an allocation");
  }
}

void* Memory::map(Range range, int sharing) {
  const std::scoped_lock lock(mutex_);
  void* start = nullptr;
  if (range.own && freed_.contains(range.bytes)) {
    start = freed_.extract(freed_.lower_bound(range.bytes)).mapped();
    sharing |= MAP_FIXED;
  }
  start = mmap(start, range.bytes, PROT_READ | PROT_WRITE, sharing, range.fd, 0);
  if (start == MAP_FAILED) impl::fail_errno("mmap");
  if (range.source && range.source->own) imports_ = {imports_.made + 1, imports_.open + 1};
  range.id = ++last_id_;
  ranges_[address_of(start)] = range;
  return start;
}

Memory::Ranges::iterator Memory::find(const void* address) {
  auto after = ranges_.upper_bound(address_of(address));
  if (after == ranges_.begin()) return ranges_.end();
  const auto range = std::prev(after);
  return address_of(address) - range->first < range->second.bytes ? range : ranges_.end();
}

}  // namespace gshmem::test
