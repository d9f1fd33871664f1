// What the library needs to share GPU memory and events between processes. The rules of
// driver.hpp hold. C++17.
#pragma once

#include <gshmem.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace gshmem::impl {

class Sharing;

using IpcHandle = std::array<unsigned char, 64>;
// Device numbers differ between processes. This does not.
using GpuUuid = std::array<std::byte, 16>;

// What the runtime knows of the allocation around an address.
struct GpuAllocation {
  // Only a plain one has an IpcHandle.
  enum Kind { plain, host, managed, stream_ordered, vmm, other };

  Kind kind = host;
  char* base = nullptr;
  size_t bytes = 0;
  uint64_t id = 0;         // never zero, and never used again in this process
  bool coherent = true;    // a running kernel sees what others write: not AMD's coarse-grained
  Sharing* gpu = nullptr;  // the one that holds it, unless it is host memory
};

// An event that the streams of several processes can use.
class SharedEvent {
 public:
  virtual ~SharedEvent() = default;

  // Only of an event that was made here.
  [[nodiscard]] virtual IpcHandle handle() const = 0;
  virtual void record(gshmem_stream_t stream) = 0;
  // Holds the stream until the latest record() so far, of any process, has been reached.
  virtual void wait(gshmem_stream_t stream) = 0;
};

// One for each GPU. It lasts as long as the process, since mappings may outlive any job.
class Sharing {
 public:
  [[nodiscard]] virtual GpuUuid uuid() const = 0;

  // These two take an address of any GPU. The second is the fast one, and gives 0 for none.
  [[nodiscard]] virtual GpuAllocation inspect(const void* address) const = 0;
  [[nodiscard]] virtual uint64_t allocation_id(const void* address) const = 0;

  virtual IpcHandle export_memory(void* allocation) = 0;
  // False for a runtime that keeps an exported allocation until the process ends.
  [[nodiscard]] virtual bool frees_exports() const = 0;
  // From another process. A runtime may refuse a handle that is open already, and one whose
  // address, in the exporter, overlaps that of a freed allocation which is still open here.
  virtual void* import_memory(const IpcHandle& handle) = 0;
  virtual void close_import(void* allocation) noexcept = 0;
  // Lets this GPU reach what this process has allocated on `owner`.
  virtual void enable_access_to(const Sharing& owner) = 0;

  // A plain allocation that starts with `word` and is never freed.
  virtual void* allocate_word(uint64_t word) = 0;
  // Has this GPU read a word of any GPU. Empty if that takes too long.
  virtual std::optional<uint64_t> read_word(const void* word, std::chrono::seconds limit) = 0;

  virtual std::unique_ptr<SharedEvent> create_event() = 0;
  // From another process.
  virtual std::unique_ptr<SharedEvent> import_event(const IpcHandle& handle) = 0;

 protected:
  ~Sharing() = default;
};

}  // namespace gshmem::impl
