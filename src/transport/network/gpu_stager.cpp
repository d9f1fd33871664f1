#include "transport/network/gpu_stager.hpp"

#include <algorithm>
#include <cstring>

namespace gshmem::impl::net {

GpuStager::Serial GpuStager::submit(const Op& op, char* address, Then then) {
  // Unlike additions, two stores to a word must not swap.
  const bool is_store = op.row().has_update && op.update.op == Atomic::set;
  const bool fetches = then && !op.row().sends_data;
  return enqueue({op, address, true, is_store || fetches, std::move(then)});
}

GpuStager::Serial GpuStager::copy(char* dest, char* source, size_t bytes, Then then) {
  const Op op{OpKind::put, {}, launcher_->for_kernels(source), {bytes}};
  return enqueue({op, launcher_->for_kernels(dest), false, bytes != 0, std::move(then)});
}

GpuStager::Serial GpuStager::enqueue(Work work) {
  work.starts_phase |= std::exchange(is_fenced_, false);
  if (!waiting_.empty() || !try_start(work)) [[unlikely]] {
    if (work.is_staged && work.op.row().sends_data) {
      work.data.assign(work.op.local, work.op.local + work.op.bytes());
      work.op.local = work.data.data();
    }
    waiting_.push_back(std::move(work));
  }
  return ++submitted_;
}

bool GpuStager::try_start(Work& work) {
  constexpr uint64_t most_items = 2048;  // of a message's blocks, in pieces
  const Op& op = work.op;
  const size_t bytes = op.row().has_update ? sizeof(detail::Change)
                       : work.is_staged    ? op.bytes()
                                           : 0;
  if (arena_used_ + bytes > CopyLauncher::arena_bytes || launcher_->room() < most_items)
    return false;
  char* staged = launcher_->arena() + arena_used_;
  arena_used_ += detail::round_up(bytes, 16);
  if (work.starts_phase) launcher_->end_phase();

  if (op.row().has_update) {
    launcher_->add(work.address, new (staged) detail::Change{op.update, 0},
                   detail::WorkItem::update);
    staged += offsetof(detail::Change, old);
  } else if (!op.row().sends_data) {
    move_blocks(staged, work.address, op.shape());
  } else {
    if (work.is_staged) std::memcpy(staged, op.local, bytes);
    move_blocks(work.address, work.is_staged ? staged : op.local, op.shape());
  }
  running_.push_back({launcher_->added(), staged, std::move(work.then)});
  return true;
}

void GpuStager::move_blocks(char* dest, const char* source, const Shape& shape) {
  // From here on a block is worth a phase of its own.
  constexpr size_t least_for_a_phase = size_t{4} << 10;
  const size_t step =
      shape.block >= least_for_a_phase ? shape.block : detail::WorkItem::most_for_a_thread;
  for (ptrdiff_t i = 0; i < static_cast<ptrdiff_t>(shape.count); ++i) {
    for (size_t at = 0; at < shape.block; at += step) {
      launcher_->add(dest + i * shape.dest_stride + at, source + i * shape.source_stride + at,
                     std::min(step, shape.block - at));
    }
  }
}

bool GpuStager::poll() {
  if (is_idle()) return false;
  const Serial before = finished_;
  for (const uint64_t done = launcher_->done();
       !running_.empty() && running_.front().items <= done;) {
    const Running first = std::move(running_.front());
    running_.pop_front();
    ++finished_;
    if (first.then) first.then(first.fetched);
  }
  if (running_.empty()) arena_used_ = 0;
  while (!waiting_.empty() && try_start(waiting_.front())) waiting_.pop_front();
  return finished_ != before;
}

// The kernels that wait end with the job, and so make room for the library's.
void GpuStager::halt() {
  waiting_.clear();
  running_.clear();
  const Deadline deadline = after(std::chrono::seconds(1));
  for (Backoff backoff(true);
       launcher_ && launcher_->done() != launcher_->added() && Clock::now() < deadline;
       backoff.pause()) {
    launcher_->dispatch();
  }
}

}  // namespace gshmem::impl::net
