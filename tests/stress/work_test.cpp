// test-stress-work BLOCKS: the work of a heap's calls must hardly depend on how many blocks live.
// It is counted, not timed: this program's copy of the heap is compiled to report each branch.
#include <cstdlib>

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

struct NoMemory final : Backing {
  [[nodiscard]] std::string limit() const override { return ""; }
  void commit(Range /*chunk*/, Peers& /*peers*/) override { ++commits; }
  void release(Range /*chunk*/) noexcept override {}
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

const CMUnitTest tests[] = {cmocka_unit_test(a_steady_loop_commits_nothing),
                            cmocka_unit_test(gaps_that_are_too_small_cost_nothing),
                            cmocka_unit_test(gaps_that_are_misaligned_cost_nothing),
                            cmocka_unit_test(gaps_that_alignment_leaves_cost_nothing)};

}  // namespace
}  // namespace gshmem::impl

int main(int argc, char** argv) {
  gshmem::impl::most_blocks = argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 10'000;
  return cmocka_run_group_tests(gshmem::impl::tests, nullptr, nullptr);
}
