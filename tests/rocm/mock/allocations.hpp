// The memory that this process has allocated, pinned or imported, by its handles.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "buffer.hpp"
#include "machine.hpp"

namespace gshmem::mock {

struct Allocation {
  int gpu = 0;
  uint64_t address = 0;  // for GPUs; 0 where the runtime maps it through libdrm
  uint64_t bytes = 0;
  uint32_t flags = 0;       // KFD_IOC_ALLOC_MEM_FLAGS_*; none for an import
  uint64_t host_pages = 0;  // of pinned memory, which has no buffer
  std::optional<Buffer> buffer{};
};

class Allocations {
 public:
  static Allocations& of_process();

  // Gives a handle, which is never 0.
  uint64_t add(Allocation allocation);
  void remove(uint64_t handle);
  [[nodiscard]] std::shared_ptr<const Allocation> find(uint64_t handle);
  // Other processes' allocations do not count.
  [[nodiscard]] uint64_t available_bytes(int gpu);

  // The offset in a device file at which the CPU can map an allocation, and the way back.
  static uint64_t mmap_offset(uint64_t handle) { return handle << offset_bits; }
  static uint64_t handle_at(uint64_t offset) { return offset >> offset_bits; }

 private:
  static constexpr unsigned offset_bits = 20;

  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<const Allocation>> all_;
  std::array<uint64_t, max_gpus> used_{};
  uint64_t last_handle_ = 0;
};

}  // namespace gshmem::mock
