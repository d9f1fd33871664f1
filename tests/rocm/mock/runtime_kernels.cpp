// What the kernels inside HIP and the HSA runtime do, given their arguments.
#include <array>

#include "kernels.hpp"
#include "page_table.hpp"
#include "queue.hpp"

namespace gshmem::mock {
namespace {

struct CopyBuffer {
  uint64_t source, dest, bytes;

  void operator()(int gpu) const { gpu_copy(gpu, dest, source, bytes); }
};

struct FillBuffer {
  uint64_t dest, pattern;
  uint32_t pattern_elements, element_bytes;
  uint64_t end;

  void operator()(int gpu) const {
    const uint64_t bytes = uint64_t{pattern_elements} * element_bytes;
    gpu_fill(gpu, dest, end - dest, PageTable::of_process().translate(gpu, pattern, bytes), bytes);
  }
};

// The stream operations have one of the two addresses.
struct WriteValue {
  uint64_t narrow, wide, value;

  void operator()(int gpu) const {
    if (narrow != 0) __atomic_store_n(&gpu_object<uint32_t>(gpu, narrow), value, __ATOMIC_SEQ_CST);
    if (wide != 0) __atomic_store_n(&gpu_object<uint64_t>(gpu, wide), value, __ATOMIC_SEQ_CST);
  }
};

struct WaitValue {
  enum Condition : uint32_t { at_least, equal, any_bit, not_all_bits };

  uint64_t narrow, wide, value;
  Condition condition;
  uint64_t mask;

  void operator()(int gpu) const {
    narrow != 0 ? wait<uint32_t>(gpu, narrow) : wait<uint64_t>(gpu, wide);
  }

  template <class Word>
  void wait(int gpu, uint64_t address) const {
    for (Backoff backoff;; backoff.pause()) {
      const Word seen = __atomic_load_n(&gpu_object<Word>(gpu, address), __ATOMIC_ACQUIRE) & mask;
      const Word wanted = value;
      if (condition == at_least  ? seen >= wanted
          : condition == equal   ? seen == wanted
          : condition == any_bit ? (seen & wanted) != 0
                                 : (~(seen | wanted) & static_cast<Word>(mask)) != 0) {
        return;
      }
    }
  }
};

// The HSA runtime's three kernels have no names. Each takes the addresses at which its phases begin
// and end, and the first word that does not go on with those tells them apart.
bool run_nameless(int gpu, uint64_t arguments) {
  const auto words = gpu_object<std::array<uint64_t, 10>>(gpu, arguments);
  const auto is_copy_of = [&](size_t phases) {
    for (size_t at = 2; at <= 2 * phases; at += 2) {
      if (words[at] < words[at - 2] || words[at] - words[0] != words[at + 1] - words[1])
        return false;
    }
    return true;
  };
  for (const size_t phases : {4, 2}) {
    if (!is_copy_of(phases)) continue;
    gpu_copy(gpu, words[1], words[0], words[2 * phases] - words[0]);
    return true;
  }
  if (words[0] > words[1] || words[1] > words[2]) return false;
  gpu_fill(gpu, words[0], words[2] - words[0], &words[3], sizeof(uint32_t));
  return true;
}

template <class Kernel>
bool run(int gpu, uint64_t arguments) {
  const Kernel kernel = gpu_object<Kernel>(gpu, arguments);
  kernel(gpu);
  return true;
}

}  // namespace

bool run_runtime_kernel(int gpu, std::string_view name, uint64_t arguments) {
  if (name == "__amd_rocclr_copyBuffer") return run<CopyBuffer>(gpu, arguments);
  if (name == "__amd_rocclr_fillBufferAligned") return run<FillBuffer>(gpu, arguments);
  if (name == "__amd_rocclr_streamOpsWrite") return run<WriteValue>(gpu, arguments);
  if (name == "__amd_rocclr_streamOpsWait") return run<WaitValue>(gpu, arguments);
  return name.empty() && run_nameless(gpu, arguments);
}

}  // namespace gshmem::mock
