#include "collective/host_executor.hpp"

#include "collective/fold.hpp"

namespace gshmem::impl {

void HostExecutor::start(const std::optional<detail::Handle>& gpu_handle) {
  schedule_.rewind();
  next_ = 0;
  gpu_handle_ = gpu_handle;
}

bool HostExecutor::run_round() {
  for (const auto steps = schedule_.steps(); next_ < steps.size(); ++next_) {
    if (!std::visit([this](const auto& step) { return run(step); }, steps[next_])) return false;
  }
  return true;
}

bool HostExecutor::run(const Transfer& step) const {
  switch (step.direction) {
    case Transfer::put: put(step.dest, step.source, step.shape, step.pe); break;
    case Transfer::get: get(step.dest, step.source, step.shape, step.pe); break;
    case Transfer::local: router().complete(); router().copy(step.dest, step.source, step.shape);
  }
  return true;
}

bool HostExecutor::run(const Combine& step) const {
  combine_anywhere(*this, step.reducer, step.dest, step.to, step.source, step.from, step.bytes);
  return true;
}

bool HostExecutor::run(const Barrier& step) {
  if (!in_barrier_) {
    router().complete();
    workspace_.post(step.level);
  }
  in_barrier_ = !workspace_.all_arrived();
  return !in_barrier_;
}

bool HostExecutor::maps(const void* address, const detail::Members& members) const {
  for (int i = 0; i < members.count; ++i) {
    if (!workspace_.target(address, pe_of(*this, members, i)).is_mapped()) return false;
  }
  return true;
}

void HostExecutor::put(void* dest, const void* source, const Shape& shape, int pe) const {
  router().put(workspace_.target(dest, pe), source, shape, Completion::by_quiet);
}

void HostExecutor::get(void* dest, const void* source, const Shape& shape, int pe) const {
  router().get(dest, workspace_.target(source, pe), shape, Completion::by_quiet);
}

void HostExecutor::combine(detail::AnyReducer reducer, void* dest, const detail::Members& to,
                           const void* source, const detail::Members& from, size_t bytes) const {
  if (gpu_handle_) {
    router().gpu()->launch(*gpu_handle_, Combine{reducer, dest, to, source, from, bytes});
    return router().complete();
  }
  router().complete();
  const Fold fold = fold_for(reducer);
  // A tile stays in the first-level cache while every input is folded into it.
  constexpr size_t tile_bytes = size_t{8} << 10;
  alignas(64) char tile[tile_bytes];
  for (size_t at = 0; at < bytes; at += tile_bytes) {
    const size_t length = std::min(tile_bytes, bytes - at);
    const auto input = [&](int i) {
      return router().reach(workspace_.target(source, pe_of(*this, from, i))) + at +
             i * size_t{from.pitch};
    };
    if (from.count == 0) fold.fill_with_identity(tile, length);
    for (int i = 1; i < from.count; ++i)
      fold.apply(tile, i == 1 ? input(0) : tile, input(i), length);
    const char* result = from.count == 1 ? input(0) : tile;
    if (to.count == 0) router().copy(detail::advance(dest, at), result, {length});
    for (int i = 0; i < to.count; ++i)
      put(detail::advance(dest, at), result, {length}, pe_of(*this, to, i));
  }
}

}  // namespace gshmem::impl
