// One GPU allocation for each PE of a group, which the others map by its IPC handle.
#pragma once

#include <vector>

#include "gpu/driver.hpp"

namespace gshmem::impl {

class SharedGpuMemory {
 public:
  // Plain bytes, to be sent to the other PEs.
  struct Export {
    IpcHandle handle;
    uint64_t process;
    char* allocation;
    size_t skew;  // from the allocation to its aligned start
  };

  // Without peers it is not exported, so that a driver without IPC will do.
  SharedGpuMemory(Device& device, size_t bytes, size_t alignment, bool has_peers);
  SharedGpuMemory(const SharedGpuMemory&) = delete;
  SharedGpuMemory& operator=(const SharedGpuMemory&) = delete;
  ~SharedGpuMemory();

  [[nodiscard]] char* start() const { return mine_.allocation + mine_.skew; }
  [[nodiscard]] const Export& exported() const { return mine_; }

  // Returns the start of that memory, which may be this PE's own.
  char* import(const Export& theirs);
  // The PEs should all do this before any of them frees its memory.
  void close_imports() noexcept;

 private:
  Device& device_;
  size_t bytes_;
  bool is_reused_;  // in place of being freed
  Export mine_{};
  std::vector<void*> imports_;
};

}  // namespace gshmem::impl
