#include "memory/heap.hpp"

#include <algorithm>

#include "support/elements.hpp"

namespace gshmem::impl {
namespace {

using detail::round_up;

// The most that a heap commits ahead of need, or keeps after it.
constexpr size_t most_slack = size_t{32} << 20;

}  // namespace

Heap::Heap(gshmem_space_t space, Regions& regions, std::unique_ptr<Backing> backing, size_t cap)
    : space_(space),
      regions_(regions),
      region_(regions[static_cast<RegionId>(space)]),
      backing_(std::move(backing)),
      cap_(cap),
      least_alignment_(space == GSHMEM_SPACE_HOST ? 64 : 256) {
  addresses_.add_chunk({0, region_.capacity});
}

const Heap::Block* Heap::find(size_t offset) const {
  const auto block = blocks_.find(offset);
  return block != blocks_.end() ? &block->second : nullptr;
}

size_t Heap::allocate(size_t bytes, size_t alignment, Peers& peers, size_t replaced) {
  const Block block{admit(bytes, replaced), std::max(alignment, least_alignment_)};
  auto offset = take(block);
  if (!offset) {
    grow(block.bytes, peers);
    offset = take(block);
  }
  return enter(*offset, block);
}

std::optional<size_t> Heap::allocate_alone(size_t bytes, size_t alignment) {
  if (bytes > committed_ || exceeds_cap(bytes, 0)) return std::nullopt;
  const Block block{admit(bytes, 0), std::max(alignment, least_alignment_)};
  const auto offset = take(block);
  if (offset) enter(*offset, block);
  return offset;
}

// Every free range has the least alignment, so the allocator need keep no index for that one.
std::optional<size_t> Heap::take(Block block) {
  return memory_.take(block.bytes, block.alignment > least_alignment_ ? block.alignment : 1);
}

size_t Heap::enter(size_t offset, Block block) {
  blocks_.emplace(offset, block);
  in_blocks_ += block.bytes;
  update_extent();
  return offset;
}

bool Heap::resize(size_t offset, size_t bytes) {
  Block& block = blocks_.at(offset);
  bytes = admit(bytes, block.bytes);
  if (bytes < block.bytes) memory_.give_back({offset + bytes, block.bytes - bytes});
  if (bytes > block.bytes && !memory_.take_after({offset, block.bytes}, bytes - block.bytes)) {
    return false;
  }
  in_blocks_ += bytes - std::exchange(block.bytes, bytes);
  update_extent();
  return true;
}

void Heap::undo(size_t offset) {
  const size_t bytes = blocks_.extract(offset).mapped().bytes;
  in_blocks_ -= bytes;
  update_extent();
  memory_.give_back({offset, bytes});
}

void Heap::free(size_t offset) {
  undo(offset);
  if (const Range chunk = memory_.chunk_of(offset); memory_.is_unused(chunk)) retire(chunk);
}

bool Heap::exceeds_cap(size_t bytes, size_t replaced) const {
  const size_t kept = in_blocks_ - replaced;
  return cap_ != 0 && (kept > cap_ || bytes > cap_ - kept);
}

size_t Heap::admit(size_t bytes, size_t replaced) const {
  if (exceeds_cap(bytes, replaced)) {
    fail(GSHMEM_ERR_NO_MEMORY, "cannot allocate ", size_text(bytes), ": the ", name_of(space_),
         " heap holds ", size_text(in_blocks_ - replaced), " of the ", size_text(cap_),
         " that GSHMEM_HEAP_SIZE allows");
  }
  if (bytes > region_.capacity) fail_full(bytes);
  return round_up(bytes, least_alignment_);
}

void Heap::fail_full(size_t bytes) const {
  fail(GSHMEM_ERR_NO_MEMORY, "cannot allocate ", size_text(bytes),
       ": the largest free range of the ", name_of(space_), " heap has ",
       size_text(std::max(memory_.largest_free(), addresses_.largest_free())), ", and ",
       backing_->limit());
}

void Heap::grow(size_t bytes, Peers& peers) {
  // It is too small for this request, and its memory may be what is missing.
  if (spare_ && memory_.is_unused(*spare_)) release(*spare_);
  spare_.reset();

  // Growing with the heap keeps the ends of chunks, which no block can span, a small part of it.
  const size_t ample = std::max(bytes, std::min(committed_ / 4, most_slack));
  const size_t granule = backing_->granule();
  const size_t size = round_up(ample <= addresses_.largest_free() ? ample : bytes, granule);
  const auto offset = addresses_.take(size, granule);
  if (!offset) fail_full(bytes);
  const Range chunk{*offset, size};
  try {
    backing_->commit(chunk, peers);
  } catch (const Error& error) {
    addresses_.give_back(chunk);
    if (error.status() != GSHMEM_ERR_NO_MEMORY) throw;
    fail(error.status(), "cannot allocate ", size_text(bytes), ": ", error.what());
  }
  memory_.add_chunk(chunk);
  regions_.add_chunk(region_.id, chunk);
  committed_ += size;
}

// One small chunk is kept, so that a loop of malloc and free does not commit it each time.
void Heap::retire(Range chunk) {
  if (spare_ && spare_->offset == chunk.offset) return;
  if (chunk.bytes > most_slack) return release(chunk);
  if (spare_ && memory_.is_unused(*spare_)) release(*spare_);
  spare_ = chunk;
}

void Heap::release(Range chunk) {
  memory_.remove_chunk(chunk);
  regions_.remove_chunk(region_.id, chunk);
  backing_->release(chunk);
  addresses_.give_back(chunk);
  committed_ -= chunk.bytes;
}

void Heap::update_extent() {
  const auto last = blocks_.rbegin();
  region_.extent.store(blocks_.empty() ? 0 : last->first + last->second.bytes,
                       std::memory_order_release);
}

}  // namespace gshmem::impl
