#include "transport/ipc/load_store.hpp"

namespace gshmem::impl {
namespace {

// With a constant `block`, each copy is a load and a store.
template <class Size>
void copy_each(char* dest, const char* source, Shape shape, Size block) {
  const auto count = static_cast<ptrdiff_t>(shape.count);
#pragma GCC unroll 4
  for (ptrdiff_t i = 0; i < count; ++i) {
    std::memcpy(dest + i * shape.dest_stride, source + i * shape.source_stride, block);
  }
}

}  // namespace

void cpu_copy_blocks(void* dest, const void* source, const Shape& shape) {
  const auto copy = [&](auto block) {
    copy_each(static_cast<char*>(dest), static_cast<const char*>(source), shape, block);
  };
  switch (shape.block) {
    case 1: return copy(detail::Width<1>{});
    case 2: return copy(detail::Width<2>{});
    case 4: return copy(detail::Width<4>{});
    case 8: return copy(detail::Width<8>{});
    case 16: return copy(detail::Width<16>{});
    case 24: return copy(detail::Width<24>{});
    case 32: return copy(detail::Width<32>{});
    default: return copy(shape.block);
  }
}

uint64_t cpu_combine(void* word, const WordUpdate& update) {
  uint64_t old = 0;
  detail::with_width<8>(update.bytes, [&](auto width) {
    old = cpu_combine<detail::Unsigned<width()>>(word, update);
  });
  return old;
}

}  // namespace gshmem::impl
