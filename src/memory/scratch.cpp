#include "memory/scratch.hpp"

namespace gshmem::impl {

Scratch::Scratch(Region& region, size_t capacity, size_t n_local_pes)
    : region_(region), memory_("gshmem-scratch", capacity, n_local_pes) {
  memory_.commit({0, page_size()});
  allocator_.add_chunk({page_size(), capacity - page_size()});
}

void Scratch::make_accessible(size_t bytes) {
  // Another node may have larger pages.
  bytes = detail::round_up(bytes, page_size());
  if (bytes > memory_.accessible()) memory_.set_accessible(bytes);
}

Scratch::Block::Block(Scratch& scratch, size_t bytes, Commit when)
    : scratch_(scratch), range_{0, detail::round_up(bytes, page_size())} {
  const std::scoped_lock lock(scratch.mutex_);
  const auto offset = scratch.allocator_.take(range_.bytes, page_size());
  if (!offset) fail(GSHMEM_ERR_NO_MEMORY, "there is no address space left for another team");
  range_.offset = *offset;
  const Outcome failure = attempt([&] {
    scratch.make_accessible(range_.end());
    // The last page gives the file its length.
    scratch.memory_.commit(when == Commit::now ? range_
                                               : Range{range_.end() - page_size(), page_size()});
  });
  if (failure) {
    scratch.allocator_.give_back(range_);
    throw Error(*failure);
  }
  scratch.region_.extent = std::max(scratch.region_.extent.load(), range_.end());
}

void Scratch::Block::commit(Range within) const {
  const std::scoped_lock lock(scratch_.mutex_);
  scratch_.memory_.commit({range_.offset + within.offset, within.bytes});
}

void Scratch::Block::reach(size_t offset) const {
  const std::scoped_lock lock(scratch_.mutex_);
  scratch_.make_accessible(offset + range_.bytes);
}

Scratch::Block::~Block() {
  if (scratch_.is_closed_) return;
  scratch_.memory_.release(range_);
  const std::scoped_lock lock(scratch_.mutex_);
  attempt([&] { scratch_.allocator_.give_back(range_); });
}

}  // namespace gshmem::impl
