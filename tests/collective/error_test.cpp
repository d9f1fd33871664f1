// One member makes a bad or different call. All must get the same error, and the job must go on.
#include <string>

#include "harness/job.hpp"

namespace gshmem::test {
namespace {

constexpr gshmem_type_t i32 = GSHMEM_TYPE_INT32;
constexpr gshmem_reduce_op_t sum = GSHMEM_OP_SUM;
constexpr size_t room = 1 << 20;

using Reduction = decltype(&gshmem_reduce);
constexpr Reduction reductions[] = {gshmem_reduce, gshmem_reduce_scatter, gshmem_inclusive_scan,
                                    gshmem_exclusive_scan};

// The first, a middle and the last PE take turns at being the odd one.
void all_fail(gshmem_status_t status, std::initializer_list<const char*> words,
              const std::function<gshmem_status_t(bool odd)>& call) {
  for (const int odd_pe : {0, here->n_pes / 2, here->n_pes - 1}) {
    const gshmem_status_t result = call(here->me == odd_pe);
    assert_fails(status, "PE", result);
    for (const char* word : words) assert_fails(status, word, result);
    assert_int_equal(sum_over_pes(1), here->n_pes);
  }
}

#define assert_mismatch(call, ...) \
  all_fail(GSHMEM_ERR_MISMATCH, {__VA_ARGS__}, [&](bool odd) { return call; })
#define assert_refused(call, ...) \
  all_fail(GSHMEM_ERR_ARGUMENT, {__VA_ARGS__}, [&](bool odd) { return call; })

void different_calls(void**) {
  const Symmetric<char> dest(room);
  const Symmetric<char> source(room);
  gshmem_team_t world = here->world;
  gshmem_team_t team = nullptr;
  assert_mismatch(odd ? gshmem_barrier(world) : gshmem_broadcast(world, dest, source, 8, 0),
                  "barrier", "broadcast");
  assert_mismatch((odd ? gshmem_collect : gshmem_alltoall)(world, dest, source, 8), "collect",
                  "alltoall");
  assert_mismatch(
      (odd ? gshmem_inclusive_scan : gshmem_exclusive_scan)(world, dest, source, 0, i32, sum),
      "inclusive_scan", "exclusive_scan");
  assert_mismatch(odd ? gshmem_team_split(world, 0, 0, &team)
                      : gshmem_reduce(world, dest, source, 50000, i32, sum),
                  "split", "reduce");
}

// The two sizes of a pair take different paths through the library.
void different_sizes(void**) {
  const Symmetric<char> dest(room);
  const Symmetric<char> source(room);
  gshmem_team_t world = here->world;
  for (const size_t usual : {0, 3, 5001}) {
    const auto size = [&](bool odd) { return odd ? 77 : usual; };
    assert_mismatch(gshmem_broadcast(world, dest, source, size(odd), 0), "77");
    assert_mismatch(gshmem_collect(world, dest, source, size(odd)), "77");
    assert_mismatch(gshmem_alltoall(world, dest, source, size(odd)), "77");
    assert_mismatch(gshmem_alltoall_strided(world, dest, 2, source, 3, 1, size(odd)), "77");
    for (const Reduction reduce : reductions) {
      assert_mismatch(reduce(world, dest, source, size(odd), GSHMEM_TYPE_INT8, sum), "77");
    }
  }
  assert_mismatch(gshmem_alltoall_strided(world, dest, 8, source, 8, odd ? 4 : 2, 2), "element");
}

void different_types_operations_and_roots(void**) {
  const Symmetric<char> dest(room);
  const Symmetric<char> source(room);
  gshmem_team_t world = here->world;
  for (const size_t count : {1, 5001}) {
    for (const Reduction reduce : reductions) {
      assert_mismatch(reduce(world, dest, source, count, odd ? GSHMEM_TYPE_FLOAT : i32, sum),
                      "type");
      assert_mismatch(reduce(world, dest, source, count, i32, odd ? GSHMEM_OP_MAX : sum), "op");
    }
    assert_mismatch(gshmem_broadcast(world, dest, source, count, odd ? 1 : 0), "root");
  }
}

void bad_arguments(void**) {
  const Symmetric<char> dest(room);
  const Symmetric<char> source(room);
  gshmem_team_t world = here->world;
  const auto unless = [](bool odd, char* buffer) { return odd ? nullptr : buffer; };
  for (const int root : {-1, here->n_pes}) {
    assert_refused(gshmem_broadcast(world, dest, source, 8, odd ? root : 0), "root");
  }
  assert_refused(gshmem_broadcast(world, unless(odd, dest), source, 8, 0), "NULL");
  assert_refused(gshmem_collect(world, dest, unless(odd, source), 8), "NULL");
  assert_refused(gshmem_collectv(world, unless(odd, dest), room, source, 8, nullptr), "NULL");
  assert_refused(gshmem_alltoall(world, unless(odd, dest), source, 8), "NULL");
  assert_refused(gshmem_alltoall_strided(world, dest, odd ? 3 : 4, source, 4, 4, 2), "stride");
  assert_refused(gshmem_alltoall_strided(world, dest, 4, source, odd ? 0 : 4, 4, 2), "stride");
  for (const Reduction reduce : reductions) {
    assert_refused(reduce(world, dest, unless(odd, source), 2, i32, sum), "NULL");
    assert_refused(reduce(world, dest, source, 2, odd ? gshmem_type_t{99} : i32, sum), "type");
    assert_refused(reduce(world, dest, source, 2, i32, odd ? gshmem_reduce_op_t{-1} : sum), "op");
    assert_refused(reduce(world, dest, source, 2, odd ? GSHMEM_TYPE_FLOAT : i32, GSHMEM_OP_XOR),
                   "");
    assert_refused(
        reduce(world, dest, source, 2, odd ? GSHMEM_TYPE_FLOAT_COMPLEX : i32, GSHMEM_OP_MIN), "");
  }
}

void sizes_that_overflow_or_leave_the_heap(void**) {
  const Symmetric<char> dest(room);
  const Symmetric<char> source(room);
  gshmem_team_t world = here->world;
  for (const size_t huge : {size_t{1} << 32U, SIZE_MAX / 4 + 2, SIZE_MAX / here->n_pes + 2}) {
    const auto size = [&](bool odd) { return odd ? huge : 1; };
    assert_refused(gshmem_broadcast(world, dest, source, size(odd), 0), "");
    assert_refused(gshmem_collect(world, dest, source, size(odd)), "");
    assert_refused(gshmem_collectv(world, dest, room, source, size(odd), nullptr), "");
    assert_refused(gshmem_alltoall(world, dest, source, size(odd)), "");
    assert_refused(gshmem_alltoall_strided(world, dest, size(odd), source, 1, 1, 4), "");
    for (const Reduction reduce : reductions)
      assert_refused(reduce(world, dest, source, size(odd), i32, sum), "");
  }
}

void buffers_that_overlap(void**) {
  const Symmetric<char> dest(room);
  const Symmetric<char> apart(room);
  gshmem_team_t world = here->world;
  const auto source = [&](bool odd, size_t offset) { return odd ? dest + offset : apart; };
  assert_refused(gshmem_collect(world, dest, source(odd, 4), 8), "overlap");
  assert_refused(gshmem_alltoall(world, dest, source(odd, 0), 8), "overlap");
  assert_refused(gshmem_reduce_scatter(world, dest, source(odd, 0), 2, i32, sum), "overlap");
  for (const Reduction reduce : reductions) {
    assert_refused(reduce(world, dest, source(odd, 4), 2, i32, sum), "overlap");
  }
  const std::vector<size_t> ones(here->n_pes, 1);
  std::vector<size_t> even(here->n_pes);
  for (size_t pe = 0; pe < even.size(); ++pe) even[pe] = 2 * pe;
  const auto exchange = [&](const char* from) {
    return gshmem_alltoallv(world, dest, ones.data(), even.data(), from, ones.data(), even.data());
  };
  assert_refused(exchange(source(odd, 0)), "overlap");
  assert_ok(exchange(dest + 1));
}

void a_collectv_that_does_not_fit(void**) {
  const Symmetric<char> dest(room);
  const Bytes source(8, 1);
  const size_t total = source.size() * here->n_pes;
  assert_refused(gshmem_collectv(here->world, dest, odd ? total - 1 : total, source.data(),
                                 source.size(), nullptr),
                 "capacity");
  assert_bytes(dest, Bytes(total).data(), total);
}

void an_alltoallv_whose_sides_disagree(void**) {
  const Symmetric<char> dest(room);
  const Symmetric<char> source(room);
  std::vector<size_t> offsets(here->n_pes);
  for (int pe = 0; pe < here->n_pes; ++pe) offsets[pe] = 100 * pe;
  const std::vector<size_t> sizes(here->n_pes, 10);
  const auto exchange = [&](const size_t* dest_offsets, const size_t* expected) {
    return gshmem_alltoallv(here->world, dest, expected, dest_offsets, source, sizes.data(),
                            offsets.data());
  };
  std::vector<size_t> other_sizes = sizes;
  other_sizes[here->next] = 77;
  assert_mismatch(exchange(offsets.data(), (odd ? other_sizes : sizes).data()), "77");
  assert_refused(exchange(offsets.data(), odd ? nullptr : sizes.data()), "NULL");
  std::vector<size_t> far_offsets = offsets;
  far_offsets.back() = SIZE_MAX - 5;
  assert_refused(exchange((odd ? far_offsets : offsets).data(), sizes.data()), "");
}

void what_a_call_does_not_read_may_be_null(void**) {
  gshmem_team_t world = here->world;
  int value = here->me;
  assert_ok(gshmem_broadcast(world, &value, here->me == 1 ? &value : nullptr, sizeof value, 1));
  assert_int_equal(value, 1);
  size_t total = 1;
  const std::vector<size_t> zeros(here->n_pes);
  assert_ok(gshmem_broadcast(world, nullptr, nullptr, 0, 0));
  assert_ok(gshmem_collect(world, nullptr, nullptr, 0));
  assert_ok(gshmem_collectv(world, nullptr, 0, nullptr, 0, &total));
  assert_int_equal(total, 0);
  assert_ok(gshmem_alltoall(world, nullptr, nullptr, 0));
  assert_ok(gshmem_alltoall_strided(world, nullptr, 8, nullptr, 8, 8, 0));
  assert_ok(gshmem_alltoall_strided(world, nullptr, 0, nullptr, 0, 0, 8));
  assert_ok(gshmem_alltoallv(world, nullptr, zeros.data(), zeros.data(), nullptr, zeros.data(),
                             zeros.data()));
  for (const Reduction reduce : reductions) assert_ok(reduce(world, nullptr, nullptr, 0, i32, sum));
}

void bad_splits(void**) {
  gshmem_team_t world = here->world;
  gshmem_team_t team = nullptr;
  gshmem_team_t other = nullptr;
  assert_mismatch(gshmem_team_split_strided(world, odd ? 1 : 0, 1, 1, &team), "start");
  assert_mismatch(gshmem_team_split_strided(world, 0, 1, odd ? 1 : 2, &team), "size");
  assert_mismatch(gshmem_team_split_2d(world, odd ? 1 : 2, &team, &other), "width");
  assert_refused(gshmem_team_split_2d(world, odd ? 0 : 2, &team, &other), "width");
  assert_refused(gshmem_team_split_2d(world, 2, &team, odd ? nullptr : &other), "NULL");
  assert_refused(gshmem_team_split_strided(world, 0, 1, 2, odd ? nullptr : &team), "NULL");
  assert_refused(gshmem_team_split(world, odd ? -2 : 0, 0, &team), "colo");
  assert_refused(gshmem_team_split(world, 0, 0, odd ? nullptr : &team), "NULL");
  assert_null(team);
  assert_null(other);
}

// Only the caller hears of these, and they must enqueue nothing.
void bad_arguments_on_a_stream(void**) {
  if (here->space == GSHMEM_SPACE_HOST) not_applicable();
  const Symmetric<size_t> words(2 * here->n_pes);
  const Stream stream;
  gshmem_team_t world = here->world;
  size_t* const other = words + here->n_pes;
  const auto refused = [](const char* cause, gshmem_status_t status) {
    assert_fails(GSHMEM_ERR_ARGUMENT, cause, status);
  };
  if (here->me == 0) {
    refused("root", gshmem_broadcast_on_stream(world, words, other, 8, here->n_pes, stream));
    refused("NULL", gshmem_collect_on_stream(world, nullptr, other, 8, stream));
    refused("", gshmem_alltoall_on_stream(world, words, other, SIZE_MAX / 2, stream));
    refused("stride", gshmem_alltoall_strided_on_stream(world, words, 1, other, 2, 2, 1, stream));
    refused("NULL",
            gshmem_alltoallv_on_stream(world, words, nullptr, other, other, other, other, stream));
    refused("", gshmem_reduce_on_stream(world, words, other, 1, GSHMEM_TYPE_FLOAT, GSHMEM_OP_AND,
                                        stream));
    refused("",
            gshmem_reduce_on_stream(world, words, other, 1, GSHMEM_TYPE_LONG_DOUBLE, sum, stream));
  }
  words.write(1);
  assert_ok(gshmem_reduce_on_stream(world, words, words, 1, GSHMEM_TYPE_UINT64, sum, stream));
  stream.synchronize();
  assert_int_equal(words.read(), here->n_pes);
}

const CMUnitTest tests[] = {
    cmocka_unit_test(different_calls), cmocka_unit_test(different_types_operations_and_roots),
    cmocka_unit_test(bad_arguments),   cmocka_unit_test(what_a_call_does_not_read_may_be_null),
    cmocka_unit_test(bad_splits),
};

const CMUnitTest space_tests[] = {
    cmocka_unit_test(different_sizes),
    cmocka_unit_test(sizes_that_overflow_or_leave_the_heap),
    cmocka_unit_test(buffers_that_overlap),
    cmocka_unit_test(a_collectv_that_does_not_fit),
    cmocka_unit_test(an_alltoallv_whose_sides_disagree),
    cmocka_unit_test(bad_arguments_on_a_stream),
};

}  // namespace
}  // namespace gshmem::test

int main() {
  start_test_job(nullptr);
  if (!test_needs_gpu()) run_job_tests(gshmem::test::tests);
  run_job_tests_in_each_space(gshmem::test::space_tests);
  return finish_test_job();
}
