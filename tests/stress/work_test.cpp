// test-stress-work BLOCKS: the work of a heap's calls must hardly depend on how many blocks live.
// It is counted, not timed: this program's copy of the heap is compiled to report each branch.
#include <cstdlib>
#include <random>

#include "memory/heap.hpp"

#include "harness/cmocka.h"

namespace {
uint64_t branches;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void __sanitizer_cov_trace_pc() { ++branches; }

namespace gshmem::impl {
namespace {

size_t most_blocks;
size_t commits;
size_t committed;

struct NoMemory final : Backing {
  [[nodiscard]] std::string limit() const override { return ""; }
  void commit(Range chunk, Peers& /*peers*/) override {
    ++commits;
    committed += chunk.bytes;
  }
  void release(Range chunk) noexcept override { committed -= chunk.bytes; }
};

struct NoPeers final : Peers {
  [[nodiscard]] int my_pe() const override { return 0; }
  [[nodiscard]] int n_pes() const override { return 1; }
  void agree(const Outcome& /*mine*/) override {}
  void allgather_bytes(const void* /*mine*/, void* /*all*/, size_t /*bytes*/) override {}
};

// Takes `count` blocks, replaces every other with one that misses its gap, and frees all.
uint64_t branches_for_each(size_t count, size_t first_alignment, size_t second_alignment) {
  Regions regions;
  regions[RegionId::host].capacity = size_t{1} << 46;
  Heap heap(GSHMEM_SPACE_HOST, regions, std::make_unique<NoMemory>(), 0);
  NoPeers peers;
  std::vector<size_t> blocks(count);
  branches = 0;
  for (size_t& block : blocks) block = heap.allocate(64, first_alignment, peers);
  for (size_t i = 1; i < count; i += 2) heap.free(blocks[i]);
  for (size_t i = 1; i < count; i += 2) {
    blocks[i] = heap.allocate(second_alignment > 1 ? 64 : 100, second_alignment, peers);
  }
  for (const size_t block : blocks) heap.free(block);
  return branches / count;
}

void expect_little_growth(size_t first_alignment, size_t second_alignment) {
  const uint64_t few = branches_for_each(1000, first_alignment, second_alignment);
  assert_true(few > 0);
  for (size_t count = 10'000; count <= most_blocks; count *= 10) {
    const uint64_t many = branches_for_each(count, first_alignment, second_alignment);
    print_message("%ju branches a block with %zu blocks, %ju with 1000\n", uintmax_t{many}, count,
                  uintmax_t{few});
    assert_in_range(many, 0, 3 * few);
  }
}

void gaps_that_are_too_small_cost_nothing(void** /*state*/) { expect_little_growth(1, 1); }
void gaps_that_are_misaligned_cost_nothing(void** /*state*/) { expect_little_growth(1, 128); }
void gaps_that_alignment_leaves_cost_nothing(void** /*state*/) { expect_little_growth(256, 4096); }

void a_steady_loop_commits_nothing(void** /*state*/) {
  Regions regions;
  regions[RegionId::host].capacity = size_t{1} << 46;
  Heap heap(GSHMEM_SPACE_HOST, regions, std::make_unique<NoMemory>(), 0);
  NoPeers peers;
  for (size_t round = 0; round < 200; ++round) {
    if (round == 100) commits = 0;
    const size_t blocks[] = {heap.allocate(100, 1, peers), heap.allocate(8 << 20, 1, peers),
                             heap.allocate((1 + round * 7 % 20) << 20, 1, peers)};
    for (const size_t block : blocks) heap.free(block);
  }
  assert_int_equal(commits, 0);
}

void random_use_commits_at_most_twice_what_lives(void** /*state*/) {
  constexpr size_t mib = size_t{1} << 20;
  Regions regions;
  regions[RegionId::host].capacity = size_t{1} << 46;
  Heap heap(GSHMEM_SPACE_HOST, regions, std::make_unique<NoMemory>(), 0);
  NoPeers peers;
  std::minstd_rand random;
  std::array<Range, 24> blocks{};
  size_t live = committed = 0;
  for (int round = 0; round < 20'000; ++round) {
    Range& block = blocks[random() % blocks.size()];
    // Phases of large blocks alternate with phases of small ones.
    const size_t most = mib << random() % (round / 500 % 2 == 0 ? 8 : 1);
    const size_t bytes = random() % 2 == 0 ? 0 : mib + random() % most / 64 * 64;
    if (block.bytes == 0 || bytes == 0 || !heap.resize(block.offset, bytes)) {
      if (block.bytes != 0) heap.free(block.offset);
      if (bytes != 0) block.offset = heap.allocate(bytes, 1, peers);
    }
    live += bytes - std::exchange(block.bytes, bytes);
    assert_in_range(committed, live, 2 * live + 60 * mib);
  }
}

void intervals_come_and_go(void** /*state*/) {
  constexpr size_t count = 500;
  std::array<bool, count + 1> is_there{};
  IntervalMap<bool> map;
  std::minstd_rand random;
  for (int round = 0; round < 20'000; ++round) {
    const size_t changed = random() % count;
    bool& object = is_there[changed];
    object ? map.erase(object) : map.insert(10 * changed, 5, object);
    object = !object;
    const size_t i = random() % count;
    assert_ptr_equal(map.find(10 * i + 4).object, is_there[i] ? &is_there[i] : nullptr);
    assert_null(map.find(10 * i + 5).object);
    assert_int_equal(map.overlaps(10 * i + 5, 6), is_there[i + 1]);
  }
}

const CMUnitTest tests[] = {cmocka_unit_test(intervals_come_and_go),
                            cmocka_unit_test(random_use_commits_at_most_twice_what_lives),
                            cmocka_unit_test(a_steady_loop_commits_nothing),
                            cmocka_unit_test(gaps_that_are_too_small_cost_nothing),
                            cmocka_unit_test(gaps_that_are_misaligned_cost_nothing),
                            cmocka_unit_test(gaps_that_alignment_leaves_cost_nothing)};

}  // namespace
}  // namespace gshmem::impl

int main(int argc, char** argv) {
  gshmem::impl::most_blocks = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 10'000;
  return cmocka_run_group_tests(gshmem::impl::tests, nullptr, nullptr);
}
