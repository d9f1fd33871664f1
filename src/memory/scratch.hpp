// The library's own shared host memory: each PE's status in the job, and blocks for its teams.
// Unlike a heap it is not collective, so a block's offset differs between PEs.
#pragma once

#include <mutex>

#include "memory/allocator.hpp"
#include "memory/shared_memory.hpp"
#include "monitor/failure.hpp"

namespace gshmem::impl {

class Scratch {
 public:
  enum class Commit { now, later };

  // Zeroed memory, given back on destruction.
  class Block {
   public:
    Block(Scratch& scratch, size_t bytes, Commit when = Commit::now);
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block();

    [[nodiscard]] size_t offset() const { return range_.offset; }
    // A touch takes a page too, but cannot report that there is none.
    void commit(Range within) const;
    // Makes the other PEs' blocks of this size accessible, which start at `offset` or below.
    void reach(size_t offset) const;

   private:
    Scratch& scratch_;
    Range range_;
  };

  Scratch(Region& region, size_t capacity, size_t n_local_pes);

  // Collective over the node.
  void share(NodeLink& link, const std::vector<int>& mapped_pes, int my_pe) {
    memory_.share(link, mapped_pes, my_pe, region_);
  }

  // The job ends. Blocks keep their contents from now on, since other PEs may still read them.
  void close() { is_closed_ = true; }

  // Of a PE of this node. It lies in the first page, which no block shares.
  [[nodiscard]] PeStatus& status(int pe) const {
    return *reinterpret_cast<PeStatus*>(memory_.copy_of(pe));
  }

 private:
  void make_accessible(size_t bytes);

  Region& region_;
  SharedMemory memory_;
  std::mutex mutex_;
  Allocator allocator_;
  bool is_closed_ = false;
};

}  // namespace gshmem::impl
