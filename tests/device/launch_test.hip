// The launch helper, and the largest blocks. Only for a GPU.
#include <gshmem/hip_runtime.hpp>

#include "device/support/run.hpp"

namespace gshmem::test {
namespace {

constexpr unsigned threads = 256;

// Ends only if all blocks are resident at once.
__global__ void meet_all_blocks(DeviceContext ctx, uint64_t* arrived) {
  ctx.signal(Block{}, arrived, 1, Signal::add, ctx.my_pe());
  ctx.wait(Block{}, arrived, Cmp::eq, uint64_t{gridDim.x} * gridDim.y);
}

// The same, but it also waits for data and its signal.
__global__ void wait_for_data(DeviceContext ctx, uint64_t* arrived, const uint64_t* data,
                              uint64_t* last) {
  ctx.signal(Block{}, arrived, 1, Signal::add, ctx.my_pe());
  if (ctx.wait(Block{}, arrived, Cmp::gt, gridDim.x)) last[blockIdx.x] = data[blockIdx.x];
}

// The other PEs stay idle, as they may share the GPU.
void runs_the_largest_grid(void** /*state*/) {
  const Symmetric<uint64_t> arrived;
  if (here->me != 0) return;
  const unsigned most = max_resident_blocks(meet_all_blocks, threads);
  const unsigned blocks = std::min(most, scaled(most));
  const Stream stream;
  const Watchdog watchdog;
  launch(meet_all_blocks, blocks, threads, 0, {stream}, device_context(here->world), arrived);
  stream.synchronize();
  assert_int_equal(arrived.read(), blocks);
}

void traffic_reaches_the_largest_grid(void** /*state*/) {
  if (here->n_pes == 1) not_applicable();
  const unsigned most = max_resident_blocks(wait_for_data, threads);
  const unsigned blocks = std::min(most, scaled(most));
  constexpr size_t words = size_t{1} << 17;
  const Symmetric<uint64_t> arrived;
  const Symmetric<uint64_t> data(words);
  const Symmetric<uint64_t> last(blocks);
  const Bytes sent = pattern(1, words * sizeof(uint64_t));
  const Watchdog watchdog;
  if (here->me == 0) {
    const Stream stream;
    launch(wait_for_data, blocks, threads, 0, {stream}, device_context(here->world), arrived, data,
           last);
    stream.synchronize();
    assert_bytes(last, sent.data(), blocks * sizeof(uint64_t));
  } else if (here->me == 1) {
    const uint64_t zero = 0;
    for (uint64_t seen = 0; seen < blocks;) {
      assert_ok(gshmem_atomic(here->ctx, GSHMEM_TYPE_UINT64, GSHMEM_ATOMIC_ADD, arrived, &zero,
                              &seen, 0));
    }
    assert_ok(gshmem_put_strided(here->ctx, data, 16, sent.data(), 16, 8, blocks, 0));
    assert_ok(gshmem_put_signal(here->ctx, data, sent.data(), sent.size(), arrived, 1,
                                GSHMEM_SIGNAL_ADD, 0));
  }
  barrier();
}

void refuses_a_larger_grid(void** /*state*/) {
  const unsigned most = max_resident_blocks(meet_all_blocks, threads);
  for (const dim3 grid : {dim3(most + 1), dim3(most / 2 + 1, 2)}) {
    try {
      launch(meet_all_blocks, grid, threads, 0, nullptr, device_context(here->world), nullptr);
      fail_msg("a grid of %u x %u blocks was launched", grid.x, grid.y);
    } catch (const Error& error) {
      assert_int_equal(error.status(), GSHMEM_ERR_ARGUMENT);
      const std::string limit = "only " + std::to_string(most) + " of this kernel can be resident";
      assert_non_null(std::strstr(error.what(), limit.c_str()));
    }
  }
}

// These have no launch bounds, so CUDA launches them with 1,024 threads only if the calls take at
// most 64 registers.
__global__ void pass_on(DeviceContext ctx, int* dest, const int* source, size_t count,
                        uint64_t* arrived) {
  const int next = (ctx.my_pe() + 1) % ctx.n_pes();
  ctx.put_signal(Block{}, dest, source, count, arrived, 1, Signal::set, next);
  ctx.wait(Block{}, arrived, Cmp::eq, 1);
}

__global__ void add_up(DeviceContext ctx, int* dest, const int* source, size_t count) {
  ctx.reduce<Op::sum>(Block{}, dest, source, count);
}

void calls_suit_the_largest_block(void** /*state*/) {
  constexpr unsigned most_threads = 1024;
  constexpr size_t count = 50000;
  const Symmetric<int> source(count);
  const Symmetric<int> dest(count);
  const Symmetric<uint64_t> arrived;
  // Element i is the sum of the PEs' from `first` to `last`.
  const auto sums = [](int first, int last) {
    std::vector<int> values(count);
    for (size_t i = 0; i < count; ++i) {
      for (int pe = first; pe <= last; ++pe) values[i] += static_cast<int>(i) * (pe + 1) + pe;
    }
    return values;
  };
  copy_bytes(source, sums(here->me, here->me).data(), count * sizeof(int));
  const DeviceContext ctx = device_context(here->world);
  const Stream stream;
  const Watchdog watchdog;
  barrier();

  launch(pass_on, 1, most_threads, 0, {stream}, ctx, dest, source, count, arrived);
  stream.synchronize();
  const int previous = (here->me + here->n_pes - 1) % here->n_pes;
  assert_bytes(dest, sums(previous, previous).data(), count * sizeof(int));

  // As packets, and by the direct path.
  for (const size_t part : {size_t{100}, count}) {
    launch(add_up, 1, most_threads, 0, {stream}, ctx, dest, source, part);
    stream.synchronize();
    assert_bytes(dest, sums(0, here->n_pes - 1).data(), part * sizeof(int));
  }
}

const Suite suite("launch",
                  {cmocka_unit_test(refuses_a_larger_grid), cmocka_unit_test(runs_the_largest_grid),
                   cmocka_unit_test(traffic_reaches_the_largest_grid),
                   cmocka_unit_test(calls_suit_the_largest_block)});

}  // namespace
}  // namespace gshmem::test
