// A symmetric heap. Every PE makes the same calls, and so comes to the same offsets.
//
// Memory is committed and released in whole chunks, which is how a GPU maps it and a NIC registers
// it. A large block has a chunk to itself, and small blocks share small chunks, so that a block
// that lives long keeps little else committed.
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
    size_t own_chunk = 0;  // its size, or 0 if the block shares a chunk
  };

  // `cap` limits the sum of the blocks; 0 is no limit.
  Heap(gshmem_space_t space, Regions& regions, std::unique_ptr<Backing> backing, size_t cap);

  // Null unless a block starts there.
  [[nodiscard]] const Block* find(size_t offset) const;

  // Collective if the heap must grow. The cap does not count the `replaced` bytes.
  size_t allocate(size_t bytes, size_t alignment, Peers& peers, size_t replaced = 0);
  // Needs no peer, and so gives nothing if the heap would have to grow or the request must fail.
  std::optional<size_t> allocate_locally(size_t bytes, size_t alignment);
  // Leaves the heap as it was before that call, which the peers need not have made.
  void undo(size_t offset);
  // False if the block has to move: to grow, or, unless `at_any_cost`, to release its chunk.
  bool resize(size_t offset, size_t bytes, bool at_any_cost = false);
  void free(size_t offset);
  // If scattered small blocks keep too much committed, discards the free pages between them. That
  // needs no peer, but no device may have registered the heap.
  void discard_gaps();
  // Commits what that took from under a block's new bytes. It may fail on this PE alone.
  void restore(size_t offset, size_t old_bytes = 0);

  void detach() noexcept { backing_->detach(); }

 private:
  // An empty chunk that is kept for the next allocation. It stays listed when that takes it.
  struct Spare {
    Range range;
    bool is_shared;
  };

  [[nodiscard]] bool exceeds_cap(size_t bytes, size_t replaced) const;
  // Rounds a request up, or fails if it is too large.
  [[nodiscard]] size_t admit(size_t bytes, size_t replaced) const;
  [[noreturn]] void fail_full(size_t bytes) const;
  [[nodiscard]] bool is_large(size_t bytes) const;
  [[nodiscard]] bool is_unused(Range chunk) const;
  std::optional<size_t> take(Block block);
  size_t enter(size_t offset, Block block);
  Block remove(size_t offset);
  void update_extent();

  size_t grow(Block block, Peers& peers);
  Range commit(size_t bytes, size_t alignment, size_t request, Peers& peers);
  void retire(Spare chunk);
  void trim_spares(size_t most_bytes);
  void release(Spare chunk);

  gshmem_space_t space_;
  Regions& regions_;
  Region& region_;
  std::unique_ptr<Backing> backing_;
  size_t cap_;
  size_t least_alignment_;
  size_t shared_chunk_bytes_;

  Allocator addresses_;  // hands out chunks
  Allocator shared_;     // hands out small blocks
  std::map<size_t, Block> blocks_;
  std::vector<Spare> spares_;  // the most recently emptied is last
  bool has_gaps_ = false;
  size_t in_blocks_ = 0;
  size_t committed_ = 0;
  size_t excess_ = 0;       // of the large blocks' chunks over twice those blocks
  uint64_t freed_ = 0;      // ever
  uint64_t next_look_ = 0;  // discard_gaps() does nothing until that much has been freed
};

}  // namespace gshmem::impl
