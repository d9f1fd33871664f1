// Holds gshmem's kernels to the rules of a GPU's memory. They are compiled with -fsanitize=thread,
// which makes them call the functions at the end of this file for every access, and are linked with
// those in place of the sanitizer. These are faults:
//
//   - an address that the kernel's GPU has not mapped
//   - an atomic update across a link that carries none
//   - a poll in coarse-grained memory, where a kernel need not see what others write while it runs
#include <cstring>
#include <unordered_map>
#include <utility>

#include "fault.hpp"
#include "kernels.hpp"
#include "page_table.hpp"
#include "queue.hpp"

// The linker's names for the bounds of this library, where the kernels' constants are.
extern "C" const char __ehdr_start, _end;  // NOLINT(bugprone-reserved-identifier)

namespace gshmem::mock {
namespace {

class KernelMemory {
 public:
  explicit KernelMemory(int gpu) : gpu_(gpu) {}

  // Plain accesses go to the GPU's address itself. Where that is not the pages' own, it holds a
  // copy, which is filled before a load and written back after a store.
  void before_load(uint64_t address, uint64_t bytes) {
    const char* const pages = translate(address, bytes);
    if (pages == as_pointer(address)) return;
    if (address < store_.address + store_.bytes && store_.address < address + bytes) finish_store();
    copy_words(as_pointer(address), pages, bytes);
  }

  void before_store(uint64_t address, uint64_t bytes) {
    finish_store();
    char* const pages = translate(address, bytes);
    if (pages != as_pointer(address)) store_ = {address, bytes, pages};
    if (!cached_.empty()) cached_.erase(address);
  }

  void finish_store() {
    if (store_.bytes == 0) return;
    copy_words(store_.pages, as_pointer(store_.address), store_.bytes);
    store_ = {};
  }

  template <class Word>
  Word load(const volatile Word* word) {
    const Word value = __atomic_load_n(atomic_word(word), __ATOMIC_SEQ_CST);
    const auto address = reinterpret_cast<uint64_t>(word);
    if (!is_private(address) && !mapping_of(address).is_coherent &&
        cached_.try_emplace(address, value).first->second != value) {
      fault("a kernel polls coarse-grained memory at ", pointer(address));
    }
    return value;
  }

  template <class Word>
  Word* for_store(volatile Word* word) {
    cached_.erase(reinterpret_cast<uint64_t>(word));
    backoff_ = {};
    return atomic_word(word);
  }

  template <class Word>
  Word* for_update(volatile Word* word) {
    const auto address = reinterpret_cast<uint64_t>(word);
    const int owner = is_private(address) ? gpu_ : mapping_of(address).owner;
    const Link link = owner == the_host ? machine().model.to_host : machine().model.to_peers;
    if (owner != gpu_ && link == Link::pcie_without_atomics) {
      fault("GPU ", gpu_, " makes an atomic update of ", pointer(address), " in ",
            owner == the_host ? "host" : "a peer's", " memory, across a link without atomics");
    }
    return for_store(word);
  }

  void pause() {
    finish_store();
    backoff_.pause();
  }

 private:
  struct Store {
    uint64_t address = 0;
    uint64_t bytes = 0;
    char* pages = nullptr;
  };

  static char* as_pointer(uint64_t address) { return reinterpret_cast<char*>(address); }
  static void* pointer(uint64_t address) { return as_pointer(address); }

  // The kernel's variables lie on the stack below this object.
  [[nodiscard]] bool is_private(uint64_t address) const {
    const auto within = [&](const void* first, const void* last) {
      return address >= reinterpret_cast<uint64_t>(first) &&
             address < reinterpret_cast<uint64_t>(last);
    };
    return within(__builtin_frame_address(0), this) || within(&__ehdr_start, &_end);
  }

  const Mapping& mapping_of(uint64_t address) {
    if (const uint64_t now = table_.generation(); std::exchange(generation_, now) != now) tlb_ = {};
    for (const Mapping& mapping : tlb_) {
      if (mapping.holds(address, 1)) return mapping;
    }
    return tlb_[misses_++ % tlb_.size()] = table_.find(gpu_, address);
  }

  char* translate(uint64_t address, uint64_t bytes) {
    if (is_private(address)) return as_pointer(address);
    const Mapping& mapping = mapping_of(address);
    return mapping.holds(address, bytes) ? mapping.at(address)
                                         : table_.translate(gpu_, address, bytes);
  }

  template <class Word>
  Word* atomic_word(const volatile Word* word) {
    finish_store();
    const auto address = reinterpret_cast<uint64_t>(word);
    if (address % sizeof(Word) != 0) fault("a misaligned atomic at ", pointer(address));
    return reinterpret_cast<Word*>(translate(address, sizeof(Word)));
  }

  int gpu_;
  PageTable& table_ = PageTable::of_process();
  std::array<Mapping, 8> tlb_{};
  uint64_t generation_ = 0;
  size_t misses_ = 0;
  Store store_;                                    // the last one, if it has yet to be written back
  std::unordered_map<uint64_t, uint64_t> cached_;  // what atomic loads saw in coarse-grained memory
  Backoff backoff_;
};

thread_local KernelMemory* memory = nullptr;

// Instrumented inline functions may also be called outside a kernel.
void before_load(const void* address, size_t bytes) {
  if (memory != nullptr && bytes != 0)
    memory->before_load(reinterpret_cast<uint64_t>(address), bytes);
}
void before_store(const void* address, size_t bytes) {
  if (memory != nullptr && bytes != 0)
    memory->before_store(reinterpret_cast<uint64_t>(address), bytes);
}

}  // namespace

void run_checked(int gpu, const LibraryKernel& kernel, uint64_t arguments) {
  KernelMemory checked(gpu);
  memory = &checked;
  kernel.run(reinterpret_cast<const void*>(arguments));
  checked.finish_store();
  memory = nullptr;
}

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
#define GSHMEM_PLAIN_HOOKS(kind, bytes)                                           \
  void __tsan_##kind##read##bytes(void* address) { before_load(address, bytes); } \
  void __tsan_##kind##write##bytes(void* address) { before_store(address, bytes); }

#define GSHMEM_ATOMIC_HOOKS(bits, Word)                                                           \
  Word __tsan_atomic##bits##_load(const volatile Word* word, int) { return memory->load(word); }  \
  void __tsan_atomic##bits##_store(volatile Word* word, Word value, int) {                        \
    __atomic_store_n(memory->for_store(word), value, __ATOMIC_SEQ_CST);                           \
  }                                                                                               \
  Word __tsan_atomic##bits##_fetch_add(volatile Word* word, Word value, int) {                    \
    return __atomic_fetch_add(memory->for_update(word), value, __ATOMIC_SEQ_CST);                 \
  }                                                                                               \
  Word __tsan_atomic##bits##_exchange(volatile Word* word, Word value, int) {                     \
    return __atomic_exchange_n(memory->for_update(word), value, __ATOMIC_SEQ_CST);                \
  }                                                                                               \
  Word __tsan_atomic##bits##_compare_exchange_val(volatile Word* word, Word expected, Word value, \
                                                  int, int) {                                     \
    return __sync_val_compare_and_swap(memory->for_update(word), expected, value);                \
  }                                                                                               \
  bool __tsan_atomic##bits##_compare_exchange_strong(volatile Word* word, Word* expected,         \
                                                     Word value, int, int) {                      \
    return __atomic_compare_exchange_n(memory->for_update(word), expected, value, false,          \
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);                       \
  }

extern "C" {

GSHMEM_PLAIN_HOOKS(, 1)
GSHMEM_PLAIN_HOOKS(, 2)
GSHMEM_PLAIN_HOOKS(, 4)
GSHMEM_PLAIN_HOOKS(, 8)
GSHMEM_PLAIN_HOOKS(, 16)
GSHMEM_PLAIN_HOOKS(unaligned_, 2)
GSHMEM_PLAIN_HOOKS(unaligned_, 4)
GSHMEM_PLAIN_HOOKS(unaligned_, 8)
GSHMEM_PLAIN_HOOKS(unaligned_, 16)
void __tsan_read_range(void* address, size_t bytes) { before_load(address, bytes); }
void __tsan_write_range(void* address, size_t bytes) { before_store(address, bytes); }

GSHMEM_ATOMIC_HOOKS(8, uint8_t)
GSHMEM_ATOMIC_HOOKS(16, uint16_t)
GSHMEM_ATOMIC_HOOKS(32, uint32_t)
GSHMEM_ATOMIC_HOOKS(64, uint64_t)

void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}

// On the CPU, a kernel that waits yields.
int __wrap_sched_yield() {
  if (memory != nullptr) memory->pause();
  return 0;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

}  // namespace gshmem::mock
