// gshmem's own kernels, each on one thread. The compiler instruments this file alone, for
// kernel_memory.cpp.
#include <array>

#include "gpu/tasks.hpp"
#include "kernels.hpp"

namespace gshmem::mock {
namespace {

template <class Work>
struct Arguments {
  detail::Handle handle;
  Work work;
};

template <class Work>
void run(const void* segment) {
  const auto arguments = *static_cast<const Arguments<Work>*>(segment);
  if constexpr (impl::has_blocks<Work>) {
    for (unsigned block = 0; block < arguments.work.blocks(); ++block) {
      if (arguments.work(arguments.handle, Thread{}, block)) continue;
      // Here the blocks run in turn, and each would take a second to notice.
      if (detail::job_failed(arguments.handle.memory->state)) return;
    }
  } else {
    arguments.work(arguments.handle, Thread{});
  }
}

template <class... Works>
constexpr auto table_of(const std::variant<Works...>* /*task*/) {
  return std::array{LibraryKernel{&typeid(Works), run<Works>}...};
}

constexpr auto table = table_of(static_cast<const impl::Task*>(nullptr));

}  // namespace

std::span<const LibraryKernel> library_kernels() { return table; }

}  // namespace gshmem::mock
