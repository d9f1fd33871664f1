#include "transport/network/gpu_stager.hpp"

#include <algorithm>
#include <cstring>

namespace gshmem::impl::net {
namespace {

constexpr size_t arena_bytes = size_t{1} << 20;
constexpr size_t piece_bytes = detail::WorkItem::most_for_a_thread;
// From here on a block is worth a phase of its own.
constexpr size_t least_for_a_phase = size_t{4} << 10;

}  // namespace

void GpuStager::attach(GpuTransport& gpu, const Health& health,
                       std::span<const Bounce* const> bounces) {
  gpu_ = &gpu;
  try {
    launcher_.emplace(gpu.device(), health);
    arena_ = static_cast<char*>(gpu.device().allocate_pinned(arena_bytes));
    pinned_.reserve(bounces.size());
    for (const Bounce* bounce : bounces) {
      const void* for_kernels = gpu.device().pin(bounce->start(), bounce->bytes());
      pinned_.push_back(bounce->start());
      if (for_kernels != bounce->start()) {
        fail(GSHMEM_ERR_UNSUPPORTED, "this GPU cannot use the host's addresses of pinned memory");
      }
    }
  } catch (const std::exception&) {
    detach();
    throw;
  }
}

void GpuStager::detach() noexcept {
  if (gpu_ == nullptr) return;
  attempt([&] { finish(); });
  launcher_.reset();
  for (void* pages : pinned_) gpu_->device().unpin(pages);
  if (arena_ != nullptr) gpu_->device().free_pinned(arena_);
  pinned_.clear();
  arena_ = nullptr;
  gpu_ = nullptr;
  arena_used_ = 0;
  is_busy_ = is_fenced_ = false;
}

void GpuStager::deposit(char* dest, const void* data, const Shape& shape) {
  char* staged = make_room(shape.bytes());
  std::memcpy(staged, data, shape.bytes());
  move_blocks(dest, staged,
              {shape.block, shape.count, shape.dest_stride, static_cast<ptrdiff_t>(shape.block)});
}

const detail::Change& GpuStager::stage_update(void* word, const WordUpdate& update) {
  const auto* change = new (make_room(sizeof(detail::Change))) detail::Change{update, 0};
  // Unlike additions, two stores to a word must not swap.
  if (update.op == Atomic::set) launcher_->end_phase();
  launcher_->add(static_cast<char*>(word), change, detail::WorkItem::update);
  return *change;
}

const char* GpuStager::collect(const char* source, const Shape& shape) {
  char* staged = make_room(shape.bytes());
  launcher_->end_phase();
  move_blocks(staged, source,
              {shape.block, shape.count, static_cast<ptrdiff_t>(shape.block), shape.source_stride});
  finish();
  return staged;
}

uint64_t GpuStager::fetch(Target word, const WordUpdate& update) {
  launcher_->end_phase();
  const detail::Change& change = stage_update(word.address(), update);
  finish();
  return change.old;
}

void GpuStager::copy(void* dest, const void* source, size_t bytes) {
  is_busy_ = true;
  launcher_->end_phase();
  move_blocks(static_cast<char*>(dest), static_cast<const char*>(source), {bytes});
  finish();
}

void GpuStager::finish() {
  if (!is_busy_) return;
  launcher_->finish();
  arena_used_ = 0;
  is_busy_ = is_fenced_ = false;
}

char* GpuStager::make_room(size_t bytes) {
  const size_t padded = detail::round_up(bytes, 16);
  if (arena_used_ + padded > arena_bytes || !launcher_->has_room()) finish();
  is_busy_ = true;
  return arena_ + std::exchange(arena_used_, arena_used_ + padded);
}

void GpuStager::move_blocks(char* dest, const char* source, const Shape& shape) {
  const size_t step = shape.block >= least_for_a_phase ? shape.block : piece_bytes;
  for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(shape.count); ++i) {
    for (size_t at = 0; at < shape.block; at += step) {
      if (!launcher_->has_room()) launcher_->finish();
      launcher_->add(dest + i * shape.dest_stride + at, source + i * shape.source_stride + at,
                     std::min(step, shape.block - at));
    }
  }
}

}  // namespace gshmem::impl::net
