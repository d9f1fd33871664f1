#include "allocations.hpp"

#include <linux/kfd_ioctl.h>

#include <cerrno>

#include "fault.hpp"

namespace gshmem::mock {
namespace {

uint64_t gpu_bytes(const Allocation& allocation) {
  return (allocation.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0 ? allocation.bytes : 0;
}

}  // namespace

Allocations& Allocations::of_process() {
  static auto* all = new Allocations;  // the runtime frees memory from exit handlers
  return *all;
}

uint64_t Allocations::add(Allocation allocation) {
  const std::scoped_lock lock(mutex_);
  uint64_t& used = used_.at(allocation.gpu);
  if (gpu_bytes(allocation) > gpu_memory_bytes - used) throw Refusal{ENOMEM};
  used += gpu_bytes(allocation);
  all_[++last_handle_] = std::make_shared<const Allocation>(std::move(allocation));
  return last_handle_;
}

void Allocations::remove(uint64_t handle) {
  const auto allocation = find(handle);
  const std::scoped_lock lock(mutex_);
  used_.at(allocation->gpu) -= gpu_bytes(*allocation);
  all_.erase(handle);
}

std::shared_ptr<const Allocation> Allocations::find(uint64_t handle) {
  const std::scoped_lock lock(mutex_);
  const auto found = all_.find(handle);
  if (found == all_.end()) throw Refusal{EINVAL};
  return found->second;
}

uint64_t Allocations::available_bytes(int gpu) {
  const std::scoped_lock lock(mutex_);
  return gpu_memory_bytes - used_.at(gpu);
}

}  // namespace gshmem::mock
