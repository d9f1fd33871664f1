#include "collective/host_executor.hpp"

#include "collective/fold.hpp"

namespace gshmem::impl {

bool HostExecutor::maps(const void* address, const detail::Members& members) const {
  for (int i = 0; i < members.count; ++i) {
    if (!workspace_.target(address, pe_of(*this, members, i)).is_mapped()) return false;
  }
  return true;
}

void HostExecutor::barrier(int level) {
  router().complete();
  const Header unread{};
  if (level != detail::whole_team) return workspace_.exchange(level, unread, 0);
  for (int step = 0, steps = detail::barrier_steps(*this); step < steps; ++step) {
    workspace_.exchange(detail::barrier_level(step, steps, *this), unread, 0);
  }
}

void HostExecutor::put(void* dest, const void* source, const Shape& shape, int pe) const {
  if (shape.bytes() == 0) return;
  router().put(workspace_.target(dest, pe), source, shape, Completion::by_quiet);
}

void HostExecutor::get(void* dest, const void* source, const Shape& shape, int pe) const {
  if (shape.bytes() == 0) return;
  router().get(dest, workspace_.target(source, pe), shape, Completion::by_quiet);
}

void HostExecutor::copy(void* dest, const void* source, const Shape& shape) const {
  router().complete();
  router().copy(dest, source, shape);
}

void HostExecutor::combine(detail::AnyReducer reducer, void* dest, const detail::Members& to,
                           const void* source, const detail::Members& from, size_t bytes) const {
  if (bytes == 0) return;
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
