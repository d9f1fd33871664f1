#include "memory/gpu_memory.hpp"

#include <unistd.h>

#include <random>

#include "support/error.hpp"

namespace gshmem::impl {
namespace {

// Process ids repeat between containers, and a forked child inherits the random half.
uint64_t this_process() {
  static const uint64_t random = std::random_device()();
  return random << 32 | static_cast<uint32_t>(getpid());
}

}  // namespace

SharedGpuMemory::SharedGpuMemory(Device& device, size_t bytes, size_t alignment, bool has_peers)
    : device_(device) {
  mine_.process = this_process();
  mine_.allocation = static_cast<char*>(device.allocate(bytes));
  if (detail::address_of(mine_.allocation) % alignment != 0) {
    device.free(mine_.allocation);
    mine_.allocation = static_cast<char*>(device.allocate(bytes + alignment));
    mine_.skew = (0 - detail::address_of(mine_.allocation)) % alignment;
  }
  if (!has_peers) return;
  if (const Outcome failure =
          attempt([&] { mine_.handle = device.sharing().export_memory(mine_.allocation); })) {
    device.free(mine_.allocation);
    throw Error(*failure);
  }
}

SharedGpuMemory::~SharedGpuMemory() {
  close_imports();
  device_.free(mine_.allocation);
}

char* SharedGpuMemory::import(const Export& theirs) {
  // The runtimes refuse to import within the exporting process, whose threads may be PEs.
  if (theirs.process == mine_.process) {
    Sharing& own = device_.sharing();
    const Sharing* holder = own.inspect(theirs.allocation).gpu;
    if (holder != nullptr && holder != &own) own.enable_access_to(*holder);
    return theirs.allocation + theirs.skew;
  }
  imports_.reserve(imports_.size() + 1);
  imports_.push_back(device_.sharing().import_memory(theirs.handle));
  return detail::advance(imports_.back(), theirs.skew);
}

void SharedGpuMemory::close_imports() noexcept {
  if (device_.is_abandoned()) return;
  for (void* allocation : imports_) device_.sharing().close_import(allocation);
  imports_.clear();
}

}  // namespace gshmem::impl
