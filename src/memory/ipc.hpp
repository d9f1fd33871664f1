// Sharing the application's own GPU memory, and events, between the processes of a host.
// Thread-safe.
#pragma once

#include <memory>

#include "gpu/driver.hpp"
#include "memory/ipc_handle.hpp"

namespace gshmem::impl {

// The range may lie on any GPU. Fails, and names the kind, unless it is within one plain
// allocation.
gshmem_ipc_handle_t export_range(Sharing& gpu, const void* address, size_t bytes);

// An exported range, mapped for one GPU. All imports of an allocation share one mapping. That ends
// with the last of them, or when a handle shows that the exporter has reused its addresses.
class Import {
 public:
  Import(Sharing& gpu, const HandleContents& handle);

  [[nodiscard]] char* address() const { return address_; }

 private:
  std::shared_ptr<void> mapping_;  // none within the exporting process
  char* address_;
};

// An event by which a stream of one process waits for a stream of another.
// All of a process's references to one event share one object, since a runtime refuses to import
// within the exporting process.
struct IpcEvent {
  static std::shared_ptr<IpcEvent> create(Sharing& gpu);
  static std::shared_ptr<IpcEvent> open(Sharing& gpu, const HandleContents& handle);

  void record(gshmem_stream_t stream) const { native->record(stream); }
  void wait(gshmem_stream_t stream) const { native->wait(stream); }

  HandleContents handle;
  std::unique_ptr<SharedEvent> native;
};

}  // namespace gshmem::impl
