// A symmetric heap. Every PE makes the same calls, and so comes to the same offsets.
#pragma once

#include <map>
#include <optional>

#include "memory/allocator.hpp"
#include "memory/backing.hpp"

namespace gshmem::impl {

class Heap {
 public:
  struct Block {
    size_t bytes;
    size_t alignment;
  };

  // `cap` limits the sum of the blocks; 0 is no limit.
  Heap(gshmem_space_t space, Regions& regions, std::unique_ptr<Backing> backing, size_t cap);

  // Null unless a block starts there.
  [[nodiscard]] const Block* find(size_t offset) const;

  // Collective if the heap must grow. The cap does not count the `replaced` bytes.
  size_t allocate(size_t bytes, size_t alignment, Peers& peers, size_t replaced = 0);
  // Needs no peer, and so gives nothing if the heap would have to grow or the request must fail.
  std::optional<size_t> allocate_alone(size_t bytes, size_t alignment);
  // Leaves the heap as it was before that call, which the peers need not have made.
  void undo(size_t offset);
  // False if the block would have to move.
  bool resize(size_t offset, size_t bytes);
  void free(size_t offset);

  void detach() noexcept { backing_->detach(); }

 private:
  std::optional<size_t> take(Block block);
  size_t enter(size_t offset, Block block);
  [[nodiscard]] bool exceeds_cap(size_t bytes, size_t replaced) const;
  // Rounds a request up, or fails if it is too large.
  [[nodiscard]] size_t admit(size_t bytes, size_t replaced) const;
  [[noreturn]] void fail_full(size_t bytes) const;
  void grow(size_t bytes, Peers& peers);
  void retire(Range chunk);
  void release(Range chunk);
  void update_extent();

  gshmem_space_t space_;
  Regions& regions_;
  Region& region_;
  std::unique_ptr<Backing> backing_;
  size_t cap_;
  size_t least_alignment_;

  Allocator addresses_;  // hands out chunks
  Allocator memory_;     // hands out blocks from them
  std::map<size_t, Block> blocks_;
  size_t in_blocks_ = 0;
  size_t committed_ = 0;
  std::optional<Range> spare_;  // a chunk that was kept when it fell empty
};

}  // namespace gshmem::impl
