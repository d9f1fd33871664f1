// Sharing the application's own GPU memory, and events, between the processes of a host.
// Thread-safe.
#pragma once

#include <memory>

#include "gpu/driver.hpp"
#include "memory/ipc_handle.hpp"

namespace gshmem::impl {

struct ExportedRange {
  gshmem_ipc_handle_t handle;
  bool coherent;  // false for AMD's coarse-grained memory
};

// The range may lie on any GPU. Fails, and names the kind, unless it is within one plain
// allocation.
ExportedRange export_range(Sharing& gpu, const void* address, size_t bytes);
inline ExportedRange export_range(Device& device, const void* address, size_t bytes) {
  return export_range(device.sharing(), address, bytes);
}

// Whether a running kernel sees what others write there.
inline bool is_coherent(Device& device, const void* address) {
  return device.sharing().inspect(address).coherent;
}

// An exported range, mapped for one GPU. All imports of an allocation share one mapping. That ends
// with the last of them, or when a handle shows that the exporter has reused its addresses.
class Import {
 public:
  Import(Sharing& gpu, const HandleContents& handle);
  Import(Device& device, const gshmem_ipc_handle_t& handle);

  [[nodiscard]] char* address() const { return address_; }

  struct Mapping;

 private:
  struct Release {
    void operator()(Mapping* mapping) const noexcept;
  };

  std::unique_ptr<Mapping, Release> mapping_;  // none within the exporting process
  char* address_;
};

// An event by which a stream of one process waits for a stream of another.
// All of a process's references to one event share the runtime's object, since a runtime refuses
// to import within the exporting process.
class IpcEvent {
 public:
  explicit IpcEvent(Sharing& gpu);
  IpcEvent(Sharing& gpu, const HandleContents& handle);

  [[nodiscard]] gshmem_ipc_handle_t handle() const;
  void record(gshmem_stream_t stream) const;
  void wait(gshmem_stream_t stream) const;

  struct Native;

 private:
  std::shared_ptr<Native> native_;
};

}  // namespace gshmem::impl
