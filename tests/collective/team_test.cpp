// Making teams, their numbering, their contexts and their ends.
#include <algorithm>
#include <array>
#include <numeric>

#include "harness/job.hpp"

namespace gshmem::test {
namespace {

using Members = std::vector<int>;  // world numbers, in the team's order

Members all_pes() {
  Members members(here->n_pes);
  std::iota(members.begin(), members.end(), 0);
  return members;
}

int index_in(const Members& members, int pe) {
  const auto found = std::find(members.begin(), members.end(), pe);
  return found == members.end() ? -1 : static_cast<int>(found - members.begin());
}

// Checks the numbers that the team reports, and those that its collectives really use.
void assert_team(gshmem_team_t team, const Members& members) {
  const int size = static_cast<int>(members.size());
  if (index_in(members, here->me) < 0) {
    assert_null(team);
    return;
  }
  assert_int_equal(gshmem_team_n_pes(team), size);
  assert_int_equal(gshmem_team_my_pe(team), index_in(members, here->me));
  assert_ptr_equal(gshmem_team_job(team), here->job);
  assert_ptr_equal(gshmem_ctx_team(gshmem_team_ctx(team)), team);
  for (int pe = -1; pe <= here->n_pes; ++pe) {
    assert_int_equal(gshmem_team_translate(here->world, pe, team), index_in(members, pe));
    assert_int_equal(gshmem_team_translate(team, pe, here->world),
                     pe >= 0 && pe < size ? members[pe] : -1);
  }
  Members gathered(size);
  assert_ok(gshmem_collect(team, gathered.data(), &here->me, sizeof here->me));
  assert_true(gathered == members);
}

void assert_and_destroy(gshmem_team_t team, const Members& members) {
  assert_team(team, members);
  assert_ok(gshmem_team_destroy(team));
}

gshmem_team_t reversed(gshmem_team_t parent) {
  const int size = gshmem_team_n_pes(parent);
  gshmem_team_t team = nullptr;
  assert_ok(gshmem_team_split_strided(parent, size - 1, -1, size, &team));
  return team;
}

void on_one_node_the_predefined_teams_hold_every_pe(void**) {
  if (std::getenv("TEST_ROUTE") != nullptr) not_applicable();
  assert_ptr_equal(gshmem_team_ctx(here->world), here->ctx);
  for (const auto team_of : {gshmem_world, gshmem_node_team, gshmem_shared_team}) {
    assert_fails(GSHMEM_ERR_ARGUMENT, "split", gshmem_team_destroy(team_of(here->job)));
    assert_team(team_of(here->job), all_pes());
  }
}

void strided_splits_take_every_valid_triple_and_no_other(void**) {
  const int n = here->n_pes;
  for (const int start : {-1, 0, n / 2, n - 1, n}) {
    for (const int stride : {INT32_MIN, -3, -1, 0, 1, 2, INT32_MAX}) {
      for (const int size : {-1, 0, 1, 2, 3, n}) {
        Members members;
        for (int64_t pe = start; std::ssize(members) < size && pe >= 0 && pe < n; pe += stride) {
          members.push_back(static_cast<int>(pe));
        }
        gshmem_team_t team = here->world;
        const auto status = gshmem_team_split_strided(here->world, start, stride, size, &team);
        const bool valid = size > 0 && std::ssize(members) == size && (stride != 0 || size == 1);
        assert_fails(valid ? GSHMEM_OK : GSHMEM_ERR_ARGUMENT, "", status);
        assert_and_destroy(team, valid ? members : Members{});
      }
    }
  }
}

void rows_and_columns(void**) {
  for (const int width : {1, 2, 3, here->n_pes, here->n_pes + 1, INT32_MAX}) {
    gshmem_team_t row = nullptr;
    gshmem_team_t column = nullptr;
    assert_ok(gshmem_team_split_2d(here->world, width, &row, &column));
    Members in_row = all_pes();
    Members in_column = all_pes();
    std::erase_if(in_row, [&](int pe) { return pe / width != here->me / width; });
    std::erase_if(in_column, [&](int pe) { return pe % width != here->me % width; });
    assert_int_equal(gshmem_team_translate(row, gshmem_team_my_pe(row), column), here->me / width);
    assert_and_destroy(row, in_row);
    assert_and_destroy(column, in_column);
  }
}

// Each split is of the last one's result, whose parent is gone by then.
void nested_splits_order_by_key_then_by_parent(void**) {
  constexpr std::array colors{0, 0, 0, 0, 0, INT32_MAX, INT32_MAX, GSHMEM_NO_COLOR};
  constexpr std::array keys{INT32_MIN, -1, 0, 0, INT32_MAX};
  for (uint64_t round = 0; round < 8; ++round) {
    Members members = all_pes();
    std::reverse(members.begin(), members.end());
    gshmem_team_t parent = reversed(here->world);
    for (uint64_t depth = 0; depth < 3 && parent != nullptr; ++depth) {
      const auto color = [&](int pe) {
        return Random{round, depth, static_cast<uint64_t>(pe), 0}.pick(colors);
      };
      const auto key = [&](int pe) {
        return Random{round, depth, static_cast<uint64_t>(pe), 1}.pick(keys);
      };
      gshmem_team_t team = here->world;
      assert_ok(gshmem_team_split(parent, color(here->me), key(here->me), &team));
      assert_ok(gshmem_team_destroy(parent));
      std::erase_if(members, [&](int pe) {
        return color(pe) != color(here->me) || color(pe) == GSHMEM_NO_COLOR;
      });
      std::stable_sort(members.begin(), members.end(),
                       [&](int a, int b) { return key(a) < key(b); });
      assert_team(team, members);
      parent = team;
    }
    assert_ok(gshmem_team_destroy(parent));
  }
}

void teams_come_from_no_pool(void**) {
  std::vector<gshmem_team_t> teams(300);
  for (gshmem_team_t& team : teams) assert_ok(gshmem_team_split(here->world, 0, 0, &team));
  for (size_t i = 0; i < teams.size(); ++i)
    assert_and_destroy(teams[i * 7 % teams.size()], all_pes());
}

void threads_split_different_teams_at_once(void**) {
  const std::array parents{reversed(here->world), reversed(here->world), reversed(here->world)};
  on_threads(parents.size(), [&](int thread) {
    for (int round = 0; round < 10; ++round)
      assert_and_destroy(reversed(parents.at(thread)), all_pes());
  });
  for (gshmem_team_t parent : parents) assert_ok(gshmem_team_destroy(parent));
}

void a_teams_contexts_use_its_numbers(void**) {
  gshmem_team_t team = nullptr;
  assert_ok(gshmem_team_split(here->world, here->me % 2, -here->me, &team));
  gshmem_ctx_t made = nullptr;
  assert_ok(gshmem_ctx_create(team, &made));
  const int size = gshmem_team_n_pes(team);
  const int next = (gshmem_team_my_pe(team) + 1) % size;
  const int previous = (gshmem_team_my_pe(team) + size - 1) % size;
  const uint64_t me = here->me;
  for (gshmem_ctx_t ctx : {gshmem_team_ctx(team), made}) {
    const Symmetric<uint64_t> words(4);
    assert_ptr_equal(gshmem_ptr(ctx, words, next),
                     gshmem_ptr(here->ctx, words, gshmem_team_translate(team, next, here->world)));
    assert_fails(GSHMEM_ERR_ARGUMENT, "PE", gshmem_put(ctx, words, &me, sizeof me, size));
    assert_ok(
        gshmem_put_signal(ctx, words, &me, sizeof me, words + 1, me, GSHMEM_SIGNAL_SET, next));
    assert_ok(
        gshmem_atomic(ctx, GSHMEM_TYPE_UINT64, GSHMEM_ATOMIC_ADD, words + 2, &me, nullptr, next));
    if (here->space == GSHMEM_SPACE_HOST) {
      assert_ok(gshmem_signal(ctx, words + 3, me, GSHMEM_SIGNAL_SET, next));
    } else {
      assert_ok(gshmem_signal_on_stream(ctx, words + 3, me, GSHMEM_SIGNAL_SET, next, nullptr));
      assert_ok(gshmem_stream_synchronize(here->job, nullptr));
    }
    assert_ok(gshmem_quiet_pe(ctx, next));
    assert_ok(gshmem_barrier(team));
    for (int i = 0; i < 4; ++i)
      assert_int_equal(words.read(i), gshmem_team_translate(team, previous, here->world));
    uint64_t back = 0;
    assert_ok(gshmem_get(ctx, &back, words, sizeof back, next));
    assert_int_equal(back, me);
  }
  assert_fails(GSHMEM_ERR_ARGUMENT, "gshmem_ctx_create", gshmem_ctx_destroy(gshmem_team_ctx(team)));
  assert_ok(gshmem_team_destroy(team));
}

// The PEs hold different numbers of teams when the heap and the GPU are first used.
void uneven_teams_leave_the_heap_symmetric(void**) {
  const OtherJob job;
  std::vector<gshmem_team_t> teams(2 * here->n_pes);
  uint64_t* word = nullptr;
  for (int i = 0; i < std::ssize(teams); ++i) {
    if (i == here->n_pes)
      assert_ok(gshmem_malloc(job, here->space, 8, reinterpret_cast<void**>(&word)));
    assert_ok(gshmem_team_split_strided(gshmem_world(job), 0, 1, i / 2 + 1, &teams[i]));
  }
  for (gshmem_team_t team : teams) {
    if (team == nullptr) continue;
    uint64_t sum = 1;
    assert_ok(gshmem_copy(job, word, &sum, sizeof sum));
    if (here->space == GSHMEM_SPACE_HOST) {
      assert_ok(gshmem_reduce(team, word, word, 1, GSHMEM_TYPE_UINT64, GSHMEM_OP_SUM));
    } else {
      assert_ok(
          gshmem_reduce_on_stream(team, word, word, 1, GSHMEM_TYPE_UINT64, GSHMEM_OP_SUM, nullptr));
      assert_ok(gshmem_stream_synchronize(job, nullptr));
    }
    assert_ok(gshmem_copy(job, &sum, word, sizeof sum));
    assert_int_equal(sum, gshmem_team_n_pes(team));
  }
}

const CMUnitTest tests[] = {
    cmocka_unit_test(on_one_node_the_predefined_teams_hold_every_pe),
    cmocka_unit_test(strided_splits_take_every_valid_triple_and_no_other),
    cmocka_unit_test(rows_and_columns),
    cmocka_unit_test(nested_splits_order_by_key_then_by_parent),
    cmocka_unit_test(teams_come_from_no_pool),
};

const CMUnitTest space_tests[] = {
    cmocka_unit_test(a_teams_contexts_use_its_numbers),
    cmocka_unit_test(uneven_teams_leave_the_heap_symmetric),
    cmocka_unit_test(threads_split_different_teams_at_once),
};

}  // namespace
}  // namespace gshmem::test

int main() {
  start_test_job(nullptr);
  if (!test_needs_gpu()) run_job_tests(gshmem::test::tests);
  run_job_tests_in_each_space(gshmem::test::space_tests);
  return finish_test_job();
}
