// The three heaps.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "harness/job.hpp"
#include "harness/own_memory.hpp"

namespace gshmem::test {
namespace {

constexpr size_t mib = size_t{1} << 20U;

void* allocate(size_t bytes, size_t alignment = 1) {
  void* block = nullptr;
  assert_ok(gshmem_aligned_alloc(here->job, here->space, alignment, bytes, &block));
  assert_int_equal(reinterpret_cast<uintptr_t>(block) % alignment, 0);
  return block;
}

// Has the previous PE write the last bytes of the block, which proves them mapped and symmetric.
void assert_end_is_reachable(void* block, size_t bytes) {
  const size_t tail = std::min<size_t>(bytes, 64);
  char* end = static_cast<char*>(block) + bytes - tail;
  assert_ok(gshmem_put(here->ctx, end, pattern(here->me, tail, bytes).data(), tail, here->next));
  barrier();
  assert_bytes(end, pattern(here->previous, tail, bytes).data(), tail);
}

void blocks_are_aligned_and_symmetric(void**) {
  std::vector<void*> blocks;
  for (const size_t bytes : {1, 63, 65, 257, 4097, 1000003}) {
    void* block = nullptr;
    assert_ok(gshmem_malloc(here->job, here->space, bytes, &block));
    const size_t alignment = here->space == GSHMEM_SPACE_HOST ? 64 : 256;
    assert_int_equal(reinterpret_cast<uintptr_t>(block) % alignment, 0);
    gshmem_space_t space{};
    assert_ok(gshmem_space_of(here->job, static_cast<char*>(block) + bytes - 1, &space));
    assert_int_equal(space, here->space);
    assert_end_is_reachable(block, bytes);
    blocks.push_back(block);
  }
  for (size_t alignment = 2; alignment <= 2 * mib; alignment *= 4) {
    blocks.push_back(allocate(100, alignment));
    assert_end_is_reachable(blocks.back(), 100);
  }
  for (void* block : blocks) free_symmetric(block);
}

void zero_bytes_give_null(void**) {
  void* block = &block;
  assert_ok(gshmem_malloc(here->job, here->space, 0, &block));
  assert_null(block);
  block = &block;
  assert_ok(gshmem_calloc(here->job, here->space, 0, 8, &block));
  assert_null(block);
  assert_ok(gshmem_free(here->job, nullptr));
}

void calloc_clears_used_memory_on_every_pe(void**) {
  for (const size_t bytes : {size_t{24}, size_t{5000}, 3 * mib + 1}) {
    void* dirty = allocate(bytes);
    fill_bytes(dirty, 0xff, bytes);
    free_symmetric(dirty);
    const Symmetric<char> block(bytes);
    Bytes theirs(bytes, 1);
    assert_ok(gshmem_get(here->ctx, theirs.data(), block, bytes, here->next));
    assert_bytes(theirs.data(), Bytes(bytes).data(), bytes);
  }
}

void the_heap_grows_and_blocks_stay_put(void**) {
  const Symmetric<uint64_t> first;
  first.write(42);
  void* const peer = gshmem_ptr(here->ctx, first, here->next);
  for (const size_t bytes : {5 * mib, 70 * mib}) {
    void* block = allocate(bytes);
    assert_end_is_reachable(block, bytes);
    free_symmetric(block);
  }
  assert_ptr_equal(gshmem_ptr(here->ctx, first, here->next), peer);
  if (peer != nullptr) assert_int_equal(read_word(static_cast<uint64_t*>(peer)), 42);
}

void ptr_reaches_each_pes_copy(void**) {
  const auto is_shared = [](int pe) {
    return gshmem_team_translate(here->world, pe, gshmem_shared_team(here->job)) >= 0;
  };
  const Symmetric<uint64_t> words(here->n_pes);
  assert_ptr_equal(gshmem_ptr(here->ctx, words, here->me), words.data());
  for (int pe = 0; pe < here->n_pes; ++pe) {
    auto* theirs = static_cast<uint64_t*>(gshmem_ptr(here->ctx, words + here->me, pe));
    assert_int_equal(theirs != nullptr, is_shared(pe));
    if (theirs != nullptr) write_word(theirs, 100 * here->me + pe);
  }
  assert_ok(gshmem_sync(here->world));
  for (int pe = 0; pe < here->n_pes; ++pe) {
    assert_int_equal(words.read(pe), is_shared(pe) ? 100 * pe + here->me : 0);
  }

  const int local = 0;
  assert_null(gshmem_ptr(here->ctx, &local, 0));
  assert_null(gshmem_ptr(here->ctx, words, here->n_pes));
  assert_null(gshmem_ptr(here->ctx, words, -1));
  assert_null(gshmem_ptr(nullptr, words, 0));
}

void realloc_keeps_contents_and_alignment(void**) {
  constexpr size_t alignment = 1 << 16;
  const Bytes contents = pattern(here->me, 1000);
  void* block = allocate(contents.size(), alignment);
  copy_bytes(block, contents.data(), contents.size());
  const Symmetric<char> obstacle(2 * alignment);
  for (const size_t bytes : {size_t{2000}, 3 * mib, 9 * mib, size_t{1100}}) {
    assert_ok(gshmem_realloc(here->job, here->space, bytes, &block));
    assert_int_equal(reinterpret_cast<uintptr_t>(block) % alignment, 0);
    Bytes theirs(contents.size());
    assert_ok(gshmem_get(here->ctx, theirs.data(), block, theirs.size(), here->next));
    assert_bytes(theirs.data(), pattern(here->next, theirs.size()).data(), theirs.size());
    assert_end_is_reachable(block, bytes);
  }
  assert_ok(gshmem_realloc(here->job, here->space, 0, &block));
  assert_null(block);
}

void realloc_keeps_a_late_put(void**) {
  void* block = symmetric_zeros(8);
  const Symmetric<char> obstacle;
  if (here->me == 0) dawdle();
  const uint64_t value = here->me + 1;
  assert_ok(gshmem_put_nbi(here->ctx, block, &value, sizeof value, here->next));
  assert_ok(gshmem_realloc(here->job, here->space, mib, &block));
  assert_int_equal(read_word(static_cast<uint64_t*>(block)), here->previous + 1);
  free_symmetric(block);
}

void random_use_never_overlaps_blocks(void**) {
  struct Slot {
    void* block = nullptr;
    Bytes contents;
  };
  std::vector<Slot> slots(12);
  Random random{1};
  for (int round = 0; round < 150; ++round) {
    Slot& slot = slots[random.below(slots.size())];
    const size_t bytes = random.one_in(4) ? 0 : 1 + random.below(size_t{1} << random.below(18));
    assert_bytes(slot.block, slot.contents.data(), slot.contents.size());
    assert_ok(gshmem_realloc(here->job, here->space, bytes, &slot.block));
    assert_bytes(slot.block, slot.contents.data(), std::min(bytes, slot.contents.size()));
    slot.contents = pattern(here->me, bytes, round);
    copy_bytes(slot.block, slot.contents.data(), bytes);
  }
  for (const Slot& slot : slots) {
    assert_bytes(slot.block, slot.contents.data(), slot.contents.size());
    free_symmetric(slot.block);
  }
}

// What the kernel lists for the caller's own copy of a heap, which starts at `base`.
struct Mapped {
  size_t accessible = 0;
  size_t dumped = 0;
  size_t resident = 0;
};

Mapped mapped_from(const void* base, size_t bytes) {
  Mapped mapped;
  std::ifstream list("/proc/self/smaps");
  size_t size = 0;
  ino_t inode = 0;
  for (std::string line; std::getline(list, line);) {
    if (line.starts_with("VmFlags:") && line.find(" dd") == std::string::npos)
      mapped.dumped += size;
    char* rest = nullptr;
    const uintptr_t start = std::strtoul(line.c_str(), &rest, 16);
    if (*rest != '-') continue;
    size = std::strtoul(rest + 1, &rest, 16) - start;
    if (start - reinterpret_cast<uintptr_t>(base) >= bytes || rest[2] != 'w') size = 0;
    mapped.accessible += size;
    if (size == 0) continue;
    std::string skipped;
    std::istringstream(line) >> skipped >> skipped >> skipped >> skipped >> inode;
  }
  // mincore() would miss the pages that are committed but untouched.
  for (const auto& open : std::filesystem::directory_iterator("/proc/self/fd")) {
    struct stat file{};
    if (stat(open.path().c_str(), &file) == 0 && S_ISREG(file.st_mode) && file.st_ino == inode) {
      mapped.resident = file.st_blocks * 512;
    }
  }
  return mapped;
}

// A heap of its own, of which it knows what is live and what is committed.
class WatchedHeap {
 public:
  WatchedHeap() {
    resize(first_, 1);
    if (has_real_gpu()) free_at_first_ = OwnMemory::free_bytes();
    barrier();
  }

  [[nodiscard]] void* base() const { return first_; }

  void resize(void*& block, size_t bytes) {
    live_ += bytes - sizes_[block];
    sizes_.erase(block);
    assert_ok(gshmem_realloc(job_, here->space, bytes, &block));
    if (block == nullptr) return;
    sizes_[block] = bytes;
    // It is large enough for RDMA, so a stale registration or key would lose it.
    const size_t tail = std::min<size_t>(bytes, 32 << 10);
    char* end = static_cast<char*>(block) + bytes - tail;
    const Bytes sent = pattern(0, tail, ++round_);
    assert_ok(gshmem_put(gshmem_default_ctx(job_), end, sent.data(), tail, here->next));
    assert_ok(gshmem_barrier(gshmem_world(job_)));
    assert_bytes(end, sent.data(), tail);
  }

  void assert_lean() const {
    barrier();
    const Mapped mapped = mapped_from(first_, 1024 * mib);
    size_t committed = here->space == GSHMEM_SPACE_GPU ? mapped.accessible : mapped.resident;
    // The PEs may all share that GPU.
    if (has_real_gpu()) {
      committed =
          (free_at_first_ - std::min(free_at_first_, OwnMemory::free_bytes())) / here->n_pes;
    }
    assert_in_range(committed, has_real_gpu() ? 0 : live_, 2 * live_ + 64 * mib);
    barrier();
  }

 private:
  static bool has_real_gpu() {
    return here->space == GSHMEM_SPACE_GPU && test_runtime() == nullptr;
  }

  OtherJob job_;
  void* first_ = nullptr;
  std::map<void*, size_t> sizes_;
  size_t live_ = 0;
  size_t free_at_first_ = 0;
  uint64_t round_ = 0;
};

bool heap_can_grow() {
  const Symmetric<char> opens_it;
  void* block = nullptr;
  assert_fails(GSHMEM_ERR_NO_MEMORY, "",
               gshmem_malloc(here->job, here->space, size_t{1} << 44U, &block));
  return std::string_view(gshmem_last_error()).find("one allocation") == std::string_view::npos;
}

void freed_memory_is_given_back(void**) {
  if (!heap_can_grow()) not_applicable();
  WatchedHeap heap;
  for (size_t step = 0; step < 4; ++step) {
    void* work = nullptr;
    void* result = nullptr;
    heap.resize(work, (40 + 3 * step) * mib);
    heap.resize(result, mib / (step + 1));
    heap.resize(work, step % 2 * mib);
    heap.assert_lean();
  }
  std::vector<void*> blocks(48);
  for (void*& block : blocks) heap.resize(block, 2 * mib);
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i % 12 != 0) heap.resize(blocks[i], 0);
  }
  heap.assert_lean();
}

void pages_between_small_blocks_are_given_back(void**) {
  if (here->space != GSHMEM_SPACE_HOST || std::getenv("GSHMEM_NETWORK") != nullptr)
    not_applicable();
  WatchedHeap heap;
  std::vector<void*> blocks(400);
  for (void*& block : blocks) heap.resize(block, mib / 4);
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (i % 8 != 0) heap.resize(blocks[i], 0);
  }
  heap.assert_lean();
  // They are committed again when allocated, where a shortage is an error and no signal.
  for (void*& block : blocks) heap.resize(block, mib / 4);
  assert_true(mapped_from(heap.base(), 1024 * mib).resident >= 100 * mib);
}

void a_leak_checker_and_a_core_dump_see_just_the_heap(void**) {
  if (here->space != GSHMEM_SPACE_HOST) not_applicable();
  WatchedHeap heap;
  void* block = nullptr;
  heap.resize(block, 4 * mib);
  const Mapped mapped = mapped_from(heap.base(), 64 * mib);
  assert_int_equal(mapped.accessible, 6 * mib);
  assert_int_equal(mapped.dumped, 6 * mib);
}

void assert_capped_at_8_mib(const gshmem_options_t& options) {
  const OtherJob job(options);
  void* block = nullptr;
  void* more = &more;
  assert_ok(gshmem_malloc(job, here->space, 6 * mib, &block));
  assert_fails(GSHMEM_ERR_NO_MEMORY, "GSHMEM_HEAP_SIZE",
               gshmem_malloc(job, here->space, 3 * mib, &more));
  assert_null(more);

  void* const before = block;
  write_word(static_cast<uint64_t*>(block), 42);
  assert_fails(GSHMEM_ERR_NO_MEMORY, "GSHMEM_HEAP_SIZE",
               gshmem_realloc(job, here->space, 9 * mib, &block));
  assert_ptr_equal(block, before);
  assert_int_equal(read_word(static_cast<uint64_t*>(block)), 42);

  assert_ok(gshmem_free(job, block));
  assert_ok(gshmem_malloc(job, here->space, 8 * mib, &block));  // the cap is all the caller's
}

void the_heap_size_is_a_cap(void**) {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.settings = "GSHMEM_HEAP_SIZE = 8 MiB";
  assert_capped_at_8_mib(options);
  options = GSHMEM_OPTIONS_DEFAULT;
  options.heap_size = 8 * mib;
  assert_capped_at_8_mib(options);
}

void a_fixed_gpu_heap_says_why_it_is_full(void**) {
  if (here->space != GSHMEM_SPACE_GPU) not_applicable();
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.settings = here->me == 0 ? "GSHMEM_GPU_MEMORY=fixed" : nullptr;
  const OtherJob job(options);
  const Symmetric<int> box(24 * mib / sizeof(int), GSHMEM_SPACE_GPU, job);
  void* block = nullptr;
  const gshmem_status_t status = gshmem_malloc(job, GSHMEM_SPACE_GPU, size_t{1} << 40U, &block);
  for (const char* part : {"allocate 1 TiB", "largest free range", "raise GSHMEM_HEAP_SIZE"}) {
    assert_fails(GSHMEM_ERR_NO_MEMORY, part, status);
  }
  assert_ok(gshmem_put(gshmem_default_ctx(job), box, &here->me, sizeof here->me, here->next));
  assert_ok(gshmem_barrier(gshmem_world(job)));
  assert_int_equal(box.read(), here->previous);
}

void absurd_sizes_fail_and_the_job_goes_on(void**) {
  void* block = nullptr;
  for (const size_t bytes : {size_t{1} << 44U, SIZE_MAX / 2, SIZE_MAX - 100, SIZE_MAX}) {
    assert_fails(GSHMEM_ERR_NO_MEMORY, "", gshmem_malloc(here->job, here->space, bytes, &block));
    assert_fails(GSHMEM_ERR_NO_MEMORY, "",
                 gshmem_aligned_alloc(here->job, here->space, 2 * mib, bytes, &block));
  }
  const size_t wraps_to_8 = (size_t{1} << 61U) + 1;
  assert_int_not_equal(gshmem_calloc(here->job, here->space, wraps_to_8, 8, &block), GSHMEM_OK);
  assert_end_is_reachable(Symmetric<char>(100), 100);
}

void pes_that_disagree_all_get_the_error(void**) {
  const bool odd_one = here->me == here->n_pes - 1;
  void* block = nullptr;
  assert_fails(GSHMEM_ERR_MISMATCH, "200",
               gshmem_malloc(here->job, here->space, odd_one ? 200 : 100, &block));
  assert_fails(GSHMEM_ERR_MISMATCH, "100",
               gshmem_malloc(here->job, here->space, odd_one ? 0 : 100, &block));
  assert_fails(GSHMEM_ERR_MISMATCH, "alignment",
               gshmem_aligned_alloc(here->job, here->space, odd_one ? 4096 : 8192, 8, &block));
  const auto other_space = static_cast<gshmem_space_t>((here->space + 1) % 3);
  assert_fails(GSHMEM_ERR_MISMATCH, "space",
               gshmem_malloc(here->job, odd_one ? other_space : here->space, 8, &block));
  assert_fails(GSHMEM_ERR_ARGUMENT, "NULL",
               gshmem_malloc(here->job, here->space, 8, odd_one ? nullptr : &block));

  const Symmetric<char> a(100);
  const Symmetric<char> b(100);
  assert_fails(GSHMEM_ERR_MISMATCH, "gshmem_free", gshmem_free(here->job, odd_one ? a : b));
  assert_fails(GSHMEM_ERR_MISMATCH, "gshmem_free",
               gshmem_free(here->job, odd_one ? a.data() : nullptr));
  assert_fails(GSHMEM_ERR_MISMATCH, "gshmem_free",
               odd_one ? gshmem_free(here->job, a) : gshmem_barrier(here->world));
  block = odd_one ? a : b;
  assert_fails(GSHMEM_ERR_MISMATCH, "gshmem_realloc",
               gshmem_realloc(here->job, here->space, 5000, &block));
  assert_end_is_reachable(a, 100);
}

void bad_blocks_and_alignments_are_refused(void**) {
  void* block = allocate(1000);
  int local = 0;
  assert_fails(GSHMEM_ERR_ARGUMENT, "block", gshmem_free(here->job, &local));
  assert_fails(GSHMEM_ERR_ARGUMENT, "block",
               gshmem_free(here->job, static_cast<char*>(block) + 256));
  const auto other_space = static_cast<gshmem_space_t>((here->space + 1) % 3);
  assert_fails(GSHMEM_ERR_ARGUMENT, "", gshmem_realloc(here->job, other_space, 8, &block));
  free_symmetric(block);
  assert_fails(GSHMEM_ERR_ARGUMENT, "block", gshmem_free(here->job, block));
  assert_fails(GSHMEM_ERR_ARGUMENT, "block", gshmem_realloc(here->job, here->space, 8, &block));

  for (const size_t alignment : {size_t{0}, size_t{48}, 4 * mib}) {
    assert_fails(GSHMEM_ERR_ARGUMENT, "alignment",
                 gshmem_aligned_alloc(here->job, here->space, alignment, 8, &block));
  }
  assert_fails(GSHMEM_ERR_ARGUMENT, "space",
               gshmem_malloc(here->job, static_cast<gshmem_space_t>(3), 8, &block));
  gshmem_space_t space{};
  assert_fails(GSHMEM_ERR_ARGUMENT, "symmetric", gshmem_space_of(here->job, &local, &space));
}

const CMUnitTest tests[] = {
    cmocka_unit_test(blocks_are_aligned_and_symmetric),
    cmocka_unit_test(zero_bytes_give_null),
    cmocka_unit_test(calloc_clears_used_memory_on_every_pe),
    cmocka_unit_test(the_heap_grows_and_blocks_stay_put),
    cmocka_unit_test(ptr_reaches_each_pes_copy),
    cmocka_unit_test(realloc_keeps_contents_and_alignment),
    cmocka_unit_test(realloc_keeps_a_late_put),
    cmocka_unit_test(random_use_never_overlaps_blocks),
    cmocka_unit_test(freed_memory_is_given_back),
    cmocka_unit_test(pages_between_small_blocks_are_given_back),
    cmocka_unit_test(a_leak_checker_and_a_core_dump_see_just_the_heap),
    cmocka_unit_test(the_heap_size_is_a_cap),
    cmocka_unit_test(a_fixed_gpu_heap_says_why_it_is_full),
    cmocka_unit_test(absurd_sizes_fail_and_the_job_goes_on),
    cmocka_unit_test(pes_that_disagree_all_get_the_error),
    cmocka_unit_test(bad_blocks_and_alignments_are_refused),
};

}  // namespace
}  // namespace gshmem::test

int main() {
  start_test_job(nullptr);
  run_job_tests_in_each_space(gshmem::test::tests);
  return finish_test_job();
}
