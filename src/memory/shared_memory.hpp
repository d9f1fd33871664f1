// Host memory that the PEs of a node share: a memfd for each. Every PE sets addresses aside for all
// of them, so that they can grow without moving and without another exchange.
#pragma once

#include "bootstrap/node_link.hpp"
#include "memory/region.hpp"
#include "memory/reservation.hpp"
#include "support/descriptor.hpp"

namespace gshmem::impl {

class SharedMemory {
 public:
  // The capacity that this process can offer each PE in each region of a job.
  static size_t possible_capacity(size_t n_local_pes);

  SharedMemory(const char* name, size_t capacity, size_t n_local_pes);
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  ~SharedMemory();

  // Collective over the node. Opens the region, in which only `mapped_pes` are within reach.
  void share(NodeLink& link, const std::vector<int>& mapped_pes, int my_pe, Region& region);
  // Of any PE of the node. Its first page is always accessible.
  [[nodiscard]] char* copy_of(int pe) const { return copies_.at(pe).start; }

  // Makes the first `bytes` of the copies within reach accessible, and no more, since a leak
  // checker scans whatever is. If that fails, it changes nothing.
  void set_accessible(size_t bytes);
  [[nodiscard]] size_t accessible() const { return accessible_; }

  // Fails unless the node has room for every one of its PEs to commit `bytes`.
  void check_room(size_t bytes) const;
  // Backs a range of this PE's copy with zeroed pages, or fails and changes nothing.
  void commit(Range range);
  // Frees the pages that lie wholly in a range.
  void release(Range range) noexcept;
  [[nodiscard]] size_t resident_bytes() const;
  // Of this PE's copy. A core dump would commit the holes in what it includes.
  void include_in_dumps(Range range, bool included) noexcept;

 private:
  struct Copy {
    char* start;
    size_t accessible;
    bool is_in_reach;
  };

  bool resize(Copy& copy, size_t bytes) const noexcept;
  void allocate_pages(Range range);

  size_t capacity_;
  size_t n_local_pes_;
  Descriptor file_;
  // Under ulimit -v a reservation would count against the limit, so it is then only the first page
  // of a range that lies far from what the kernel hands out.
  bool is_reserved_;
  Reservation reservation_;
  std::map<int, Copy> copies_;
  char* own_copy_ = nullptr;
  size_t accessible_ = page_size();
};

}  // namespace gshmem::impl
