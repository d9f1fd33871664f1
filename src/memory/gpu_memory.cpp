#include "memory/gpu_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <random>

#include "support/error.hpp"

namespace gshmem::impl {
namespace {

// Process ids repeat between containers, and a forked child inherits the random half.
uint64_t this_process() {
  static const uint64_t random = std::random_device()();
  return random << 32 | static_cast<uint32_t>(getpid());
}

// Exported allocations that the runtime would not free. They are used again, by any job.
class Spares {
 public:
  static Spares& of_process() {
    static auto* const spares = new Spares;  // a job may end in an exit handler
    return *spares;
  }

  void keep(Sharing& gpu, size_t bytes, const SharedGpuMemory::Export& memory) {
    const std::scoped_lock lock(mutex_);
    spares_.push_back({&gpu, gpu.allocation_id(memory.allocation), bytes, memory});
  }

  std::optional<SharedGpuMemory::Export> take(Sharing& gpu, size_t bytes, size_t alignment) {
    const std::scoped_lock lock(mutex_);
    const auto spare = std::ranges::find_if(spares_, [&](const Spare& each) {
      // A reset of the GPU takes allocations away.
      return each.gpu == &gpu && each.bytes == bytes &&
             detail::address_of(each.memory.allocation + each.memory.skew) % alignment == 0 &&
             each.id == gpu.allocation_id(each.memory.allocation);
    });
    if (spare == spares_.end()) return std::nullopt;
    const SharedGpuMemory::Export memory = spare->memory;
    spares_.erase(spare);
    return memory;
  }

 private:
  struct Spare {
    Sharing* gpu;
    uint64_t id;
    size_t bytes;
    SharedGpuMemory::Export memory;
  };

  std::mutex mutex_;
  std::list<Spare> spares_;
};

}  // namespace

SharedGpuMemory::SharedGpuMemory(Device& device, size_t bytes, size_t alignment, bool has_peers)
    : device_(device), bytes_(bytes), is_reused_(has_peers && !device.sharing().frees_exports()) {
  if (is_reused_) {
    if (const auto spare = Spares::of_process().take(device.sharing(), bytes, alignment)) {
      mine_ = *spare;
      return;
    }
  }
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
  if (!is_reused_ || device_.is_abandoned()) {
    device_.free(mine_.allocation);
    return;
  }
  device_.synchronize_all();  // as a free would
  attempt([&] { Spares::of_process().keep(device_.sharing(), bytes_, mine_); });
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
