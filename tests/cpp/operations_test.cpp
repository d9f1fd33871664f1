// Each member of the C++ wrapper reaches its C function with the right counts, types and PEs.
#include <gshmem/gshmem.hpp>

#include <array>
#include <mutex>
#include <numeric>

#include "harness/job.h"

namespace {

using gshmem::Buffer;
using gshmem::Cmp;
using gshmem::Op;
using gshmem::Signal;
using gshmem::WaitSet;
using Ints = std::vector<int>;
using Indices = std::vector<size_t>;

// The expected values are written out for a job of three PEs.
struct Fixture {
  gshmem::Job job = gshmem::Job::borrow(here->job);
  gshmem::Context ctx = job.context();
  gshmem::Team world = job.world();
  gshmem::Space space = static_cast<gshmem::Space>(here->space);
  int me = here->me;
  int next = here->next;
  int previous = here->previous;

  [[nodiscard]] Buffer<int> holding(const Ints& values) const {
    Buffer<int> buffer(job, values.size(), space);
    job.copy(buffer.data(), values.data(), values.size());
    world.barrier();
    return buffer;
  }
  // {10 * pe, 10 * pe + 1, ...}
  static Ints of(int pe, size_t count) {
    Ints values(count);
    std::iota(values.begin(), values.end(), 10 * pe);
    return values;
  }
};

#define assert_holds(buffer, ...) \
  assert_bytes((buffer).data(), Ints(__VA_ARGS__).data(), Ints(__VA_ARGS__).size() * sizeof(int))

void puts_and_gets(void** /*state*/) {
  const Fixture f;
  const Buffer<int> source = f.holding(f.of(f.me, 6));
  Buffer<int> box(f.job, 10, f.space);
  assert_true(f.job.space_of(box.data()) == f.space && !f.job.space_of(&f.me));
  assert_ptr_equal(f.ctx.ptr(box.data(), f.me), box.data());
  f.ctx.p(box.data(), 7, f.next);
  f.ctx.fence();
  f.ctx.put(box.data() + 1, source.data(), 2, f.next);
  f.ctx.put_nbi(box.data() + 3, source.data() + 2, 1, f.next);
  f.ctx.put_strided(box.data() + 6, -2, source.data(), 3, 1, 2, f.next);
  f.ctx.put_strided_nbi(box.data() + 7, 2, source.data() + 4, 2, 2, 1, f.next);
  f.ctx.quiet(f.next);
  f.world.sync();
  const int p = 10 * f.previous;
  assert_holds(box, {7, p, p + 1, p + 2, p + 3, 0, p, p + 4, p + 5, 0});

  Ints got(9);
  got[0] = f.ctx.g(source.data() + 5, f.previous);
  f.ctx.get(&got[1], source.data(), 2, f.previous);
  f.ctx.get_nbi(&got[3], source.data() + 2, 1, f.previous);
  f.ctx.get_strided(&got[4], 2, source.data(), 3, 1, 2, f.previous);
  f.ctx.get_strided_nbi(&got[7], 1, source.data() + 4, -3, 1, 2, f.previous);
  f.ctx.quiet();
  assert_holds(got, {p + 5, p, p + 1, p + 2, p, 0, p + 3, p + 4, p + 1});
}

void irregular(void** /*state*/) {
  const Fixture f;
  Buffer<int> box(f.job, 6, f.space);
  int* const words = box.data();
  const size_t indices[] = {2, 0};
  const Ints mine{1, 2, 3, 4};
  f.ctx.put_indexed(words, indices, mine.data(), 2, 2, f.next);
  f.ctx.fence();
  f.ctx.accumulate(words + 1, mine.data(), 2, Op::sum, f.next);
  f.ctx.accumulate_strided(words + 5, -2, mine.data(), 3, 1, 2, Op::max, f.next);
  f.ctx.accumulate_indexed(words, indices, mine.data(), 1, 2, Op::sum, f.next);
  f.ctx.atomic_min(words + 4, -1, f.next);
  f.ctx.quiet();
  assert_int_equal(f.ctx.atomic_fetch_max(words + 5, 7, f.next), 2);
  Ints got(6);
  f.ctx.get_indexed(got.data(), words, indices, 2, 2, f.next);
  f.ctx.get_indexed_nbi(&got[4], words + 1, indices, 1, 2, f.next);
  f.world.barrier();
  assert_holds(box, {5, 5, 3, 4, -1, 7});
  assert_holds(got, {-1, 7, 5, 5, 4, 5});
}

void signals(void** /*state*/) {
  const Fixture f;
  Buffer<int> box(f.job, 4, f.space);
  Buffer<uint64_t> word(f.job, 1, f.space);
  const Ints mine = f.of(f.me, 4);
  f.ctx.signal(word.data(), 5, Signal::set, f.next);
  f.ctx.fence();
  f.ctx.put_signal(box.data(), mine.data(), 2, word.data(), 1, Signal::add, f.next);
  f.ctx.put_signal_nbi(box.data() + 2, &mine[2], 2, word.data(), 2, Signal::add, f.next);
  f.ctx.quiet();
  assert_int_equal(f.ctx.signal_wait(word.data(), Cmp::gt, 7), 8);
  assert_int_equal(f.ctx.signal_fetch(word.data()), 8);
  assert_holds(box, f.of(f.previous, 4));
}

void atomics(void** /*state*/) {
  const Fixture f;
  Buffer<int64_t> buffer(f.job, 1, f.space);
  int64_t* const word = buffer.data();
  f.ctx.atomic_set(word, 0b1100, f.next);
  f.ctx.fence();
  assert_int_equal(f.ctx.atomic_fetch_add(word, 1, f.next), 0b1100);
  assert_int_equal(f.ctx.atomic_fetch_and(word, 0b0111, f.next), 0b1101);
  assert_int_equal(f.ctx.atomic_fetch_or(word, 0b0011, f.next), 0b0101);
  assert_int_equal(f.ctx.atomic_fetch_xor(word, 0b1001, f.next), 0b0111);
  assert_int_equal(f.ctx.atomic_swap(word, -1, f.next), 0b1110);
  assert_int_equal(f.ctx.compare_swap(word, -1, 20, f.next), -1);
  std::array<int64_t, 3> old{};
  f.ctx.compare_swap_nbi(&old[0], word, 20, 30, f.next);
  f.ctx.quiet();
  f.ctx.atomic_fetch_add_nbi(&old[1], word, 10, f.next);
  f.ctx.quiet();
  f.ctx.atomic_fetch_nbi(&old[2], word, f.next);
  f.ctx.quiet();
  assert_true((old == std::array<int64_t, 3>{20, 30, 40}));

  Buffer<double> sum(f.job, 1, f.space);
  f.ctx.atomic_add(sum.data(), 0.5, 0);
  f.world.barrier();
  assert_true(f.ctx.atomic_fetch(sum.data(), 0) == 1.5);
}

void locks(void** /*state*/) {
  const Fixture f;
  Buffer<uint64_t> word(f.job, 1, f.space);
  Buffer<int> counter(f.job, 1, f.space);
  gshmem::Lock lock(f.ctx, word.data());
  {
    const std::scoped_lock held(lock);
    assert_false(lock.try_lock());
    f.ctx.p(counter.data(), f.ctx.g(counter.data(), 0) + 1, 0);
  }
  f.world.barrier();
  assert_int_equal(f.ctx.g(counter.data(), 0), 3);
}

void waits(void** /*state*/) {
  const Fixture f;
  const Buffer<int> words = f.holding({-1, 2, 3});
  f.ctx.wait(words.data(), Cmp::lt, 0);
  assert_true(f.ctx.test(words.data() + 1, Cmp::eq, 2) && !f.ctx.test(words.data(), Cmp::gt, 0));

  const int count = 3;
  const WaitSet positive(words.data(), count, Cmp::gt, 0);
  assert_false(f.ctx.test_all(positive));
  assert_true(f.ctx.wait_some(positive) == Indices({1, 2}));
  const Ints skip{1, 0, 0};
  f.ctx.wait_all(WaitSet{words.data(), 3, Cmp::gt, 0, nullptr, skip.data()});

  const Ints values{0, 0, 3};
  const WaitSet last{words.data(), 3, Cmp::eq, 0, values.data()};
  assert_true(f.ctx.wait_any(last) == 2U && f.ctx.test_some(last) == Indices({2}));
  assert_false(f.ctx.test_any(WaitSet{words.data(), 3, Cmp::ge, 4}).has_value());
}

void teams(void** /*state*/) {
  const Fixture f;
  assert_true(f.job.node_team().n_pes() == 3 && f.job.shared_team().my_pe() == f.me);
  const gshmem::Team ends = f.world.split_strided(2, -2, 2);
  assert_true(static_cast<bool>(ends) == (f.me != 1));
  if (ends) assert_int_equal(ends.translate(0, f.world), 2);
  const auto [row, column] = f.world.split_2d(2);
  assert_true(row.my_pe() == f.me % 2 && column.my_pe() == f.me / 2);
  const gshmem::Team reversed = f.world.split(0, -f.me);
  assert_int_equal(reversed.context().team().my_pe(), 2 - f.me);
  assert_ptr_equal(reversed.job().handle(), here->job);
}

void collectives(void** /*state*/) {
  const Fixture f;
  const int m = f.me;
  const Buffer<int> in = f.holding(f.of(m, 6));
  Buffer<int> out(f.job, 6, f.space);
  f.world.alltoall_strided(out.data(), 2, in.data(), 1, 1);
  assert_holds(out, {m, 0, 10 + m, 0, 20 + m, 0});
  f.world.broadcast(out.data(), in.data(), 6, 1);
  assert_holds(out, f.of(1, 6));
  f.world.collect(out.data(), in.data(), 2);
  assert_holds(out, {0, 1, 10, 11, 20, 21});
  assert_int_equal(f.world.collectv(out.data(), 6, in.data(), m), 3);
  assert_holds(out, {10, 20, 21, 11});
  f.world.alltoall(out.data(), in.data(), 1);
  assert_holds(out, {m, 10 + m, 20 + m});
  const Indices ones{1, 1, 1};
  const Indices falling{2, 1, 0};
  const Indices even{0, 2, 4};
  f.world.alltoallv(out.data(), {ones.data(), falling.data()}, in.data(),
                    {ones.data(), even.data()});
  assert_holds(out, {20 + 2 * m, 10 + 2 * m, 2 * m});
  f.world.reduce(out.data(), in.data(), 2, Op::max);
  assert_holds(out, {20, 21});
  f.world.reduce_scatter(out.data(), in.data(), 2, Op::sum);
  assert_holds(out, {30 + 6 * m, 33 + 6 * m});
  f.world.inclusive_scan(out.data(), in.data(), 1, Op::sum);
  f.world.exclusive_scan(out.data() + 1, in.data(), 1, Op::sum);
  assert_holds(out, {5 * m * (m + 1), 5 * m * (m - 1)});
  assert_true(f.world.reduce(0.5, Op::prod) == 0.125 && f.world.broadcast(m, 2) == 2);
}

void stream_transfers(void** /*state*/) {
  const Fixture f;
  const Buffer<int> in = f.holding(f.of(f.me, 6));
  Buffer<int> out(f.job, 10, f.space);
  Buffer<uint64_t> word(f.job, 1, f.space);
  const gshmem::Stream stream(f.job);
  f.ctx.put_on_stream(out.data(), in.data(), 2, f.next, stream);
  f.ctx.put_strided_on_stream(out.data() + 2, 1, in.data(), 3, 1, 2, f.next, stream);
  f.ctx.get_on_stream(out.data() + 4, in.data() + 1, 2, f.previous, stream);
  f.ctx.get_strided_on_stream(out.data() + 6, 1, in.data() + 5, -5, 1, 2, f.previous, stream);
  f.ctx.quiet_on_stream(stream);
  f.ctx.put_signal_on_stream(out.data() + 8, in.data() + 3, 2, word.data(), 4, Signal::set, f.next,
                             stream);
  f.ctx.signal_on_stream(word.data(), 1, Signal::add, f.next, stream);
  f.ctx.signal_wait_on_stream(word.data(), Cmp::eq, 5, stream);
  stream.synchronize();
  const int p = 10 * f.previous;
  assert_holds(out, {p, p + 1, p, p + 3, p + 1, p + 2, p + 5, p, p + 3, p + 4});
}

void stream_collectives(void** /*state*/) {
  const Fixture f;
  const int m = f.me;
  const Buffer<int> in = f.holding(f.of(m, 6));
  Buffer<int> out(f.job, 19, f.space);
  const Indices table{0, 8, 4, 0, 4, 4, 4};  // a total, three offsets and three sizes
  Buffer<size_t> bytes(f.job, table.size(), f.space);
  f.job.copy(bytes.data(), table.data(), table.size());
  size_t* const offsets = bytes.data() + 1;
  size_t* const sizes = bytes.data() + 4;
  const gshmem::Stream stream(f.job);
  f.world.barrier_on_stream(stream);
  f.world.broadcast_on_stream(out.data(), in.data(), 2, 1, stream);
  f.world.collect_on_stream(out.data() + 2, in.data(), 1, stream);
  f.world.collectv_on_stream(out.data() + 5, 3, in.data(), m, bytes.data(), stream);
  f.world.alltoall_on_stream(out.data() + 8, in.data(), 1, stream);
  f.world.alltoall_strided_on_stream(out.data() + 11, 1, in.data(), 2, 1, stream);
  f.world.alltoallv_on_stream(out.data() + 14, sizes, offsets, in.data(), sizes, offsets, stream);
  f.world.reduce_on_stream(out.data() + 17, in.data(), 2, Op::sum, stream);
  f.world.sync_on_stream(stream);
  f.job.stream_synchronize(stream);
  assert_holds(out, {10, 11, 0, 10, 20, 10, 20, 21, m, 10 + m, 20 + m, 2 * m, 10 + 2 * m,
                     20 + 2 * m, 22 - m, 12 - m, 2 - m, 30, 33});
  assert_int_equal(f.ctx.g(bytes.data(), m), 3 * sizeof(int));
}

}  // namespace

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(puts_and_gets), cmocka_unit_test(irregular),
                              cmocka_unit_test(signals),       cmocka_unit_test(atomics),
                              cmocka_unit_test(locks),         cmocka_unit_test(waits),
                              cmocka_unit_test(teams),         cmocka_unit_test(collectives)};
  const CMUnitTest on_streams[] = {cmocka_unit_test(stream_transfers),
                                   cmocka_unit_test(stream_collectives)};
  start_test_job(nullptr);
  run_job_tests_in_each_space(tests);
  run_tests_in_space(GSHMEM_SPACE_GPU, on_streams, LENGTH_OF(on_streams));
  return finish_test_job();
}
