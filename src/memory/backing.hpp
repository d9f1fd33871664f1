// The memory behind a heap, which is committed and released by chunks.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "gpu/driver.hpp"
#include "memory/peers.hpp"
#include "memory/shared_memory.hpp"

namespace gshmem::impl {

class Backing {
 public:
  virtual ~Backing() = default;

  // A chunk is a multiple of this.
  [[nodiscard]] virtual size_t granule() const { return huge_page; }
  // For an error message: what limits the heap's size.
  [[nodiscard]] virtual std::string limit() const = 0;

  // Collective. It succeeds on every PE or on none.
  virtual void commit(Range chunk, Peers& peers) = 0;
  virtual void release(Range chunk) noexcept = 0;
  // Only pageable memory can give up the pages of part of a chunk.
  [[nodiscard]] virtual size_t resident_bytes() const { return 0; }
  virtual void discard(Range /*unused*/) noexcept {}
  virtual void restore(Range /*unused*/) {}
  // Unmaps the other PEs' memory, which they may then free.
  virtual void detach() noexcept {}
};

// One allocation, which is also its only chunk.
class FixedBacking : public Backing {
 public:
  explicit FixedBacking(size_t capacity) : capacity_(capacity) {}

  [[nodiscard]] size_t granule() const override { return capacity_; }
  [[nodiscard]] std::string limit() const override {
    return concat("it is one allocation of ", size_text(capacity_), "; raise GSHMEM_HEAP_SIZE");
  }
  void commit(Range /*chunk*/, Peers& /*peers*/) override {}
  void release(Range /*chunk*/) noexcept override {}

 private:
  size_t capacity_;
};

// `memory` has been shared.
std::unique_ptr<Backing> make_host_backing(std::unique_ptr<SharedMemory> memory);

struct HeapPlan {
  Device& device;
  const std::vector<int>& mapped_pes;  // whose heap this PE maps, itself among them
  bool may_grow;                       // as far as this PE is concerned
  size_t cap;                          // these two give the size of a heap that cannot grow
  size_t first_request;
};

// Collective. Calls `open` with the size of a heap that cannot grow: the cap if there is one, and
// otherwise room for a few requests like the first and at least `usual`, but no more than `most`.
// If memory is short it tries again with ever less, down to the first request.
std::unique_ptr<Backing> open_fixed_backing(
    const HeapPlan& plan, size_t usual, size_t most, const char* name,
    const std::function<std::unique_ptr<Backing>(size_t capacity)>& open);

// These two are collective, open the region, and succeed on every PE or on none. `gpu` is the same
// on the PEs of a node that share one.
std::unique_ptr<Backing> open_pinned_backing(Region& region, const HeapPlan& plan, size_t capacity,
                                             NodeLink& link, Peers& peers);
std::unique_ptr<Backing> open_gpu_backing(Region& region, const HeapPlan& plan, size_t gpu,
                                          NodeLink& link, Peers& peers);

}  // namespace gshmem::impl
