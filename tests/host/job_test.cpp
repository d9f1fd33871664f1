// Jobs and contexts: starting, ending, several at once, options and threads.
#include "harness/job.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace gshmem::test {
namespace {

// Each PE of `job` passes `base` plus its number to the next one.
void pass_a_ring(gshmem_job_t job, int base) {
  const int me = gshmem_my_pe(job);
  const int n_pes = gshmem_n_pes(job);
  const Symmetric<int> box(1, here->space, job);
  const int sent = base + me;
  const int expected = base + (me + n_pes - 1) % n_pes;
  assert_ok(gshmem_put(gshmem_default_ctx(job), box, &sent, sizeof sent, (me + 1) % n_pes));
  assert_ok(gshmem_barrier(gshmem_world(job)));
  int received = -1;
  assert_ok(gshmem_copy(job, &received, box, sizeof received));
  assert_bytes(&received, &expected, sizeof received);
}

gshmem_options_t options_over(gshmem_team_t team) {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.rank = gshmem_team_my_pe(team);
  options.n_pes = gshmem_team_n_pes(team);
  options.user_data = team;
  options.allgather = [](const void* mine, void* all, size_t bytes, void* members) -> int {
    return gshmem_collect(static_cast<gshmem_team_t>(members), all, mine, bytes);
  };
  return options;
}

void names_version_and_statuses(void**) {
  const std::string version = std::to_string(GSHMEM_VERSION_MAJOR) + "." +
                              std::to_string(GSHMEM_VERSION_MINOR) + "." +
                              std::to_string(GSHMEM_VERSION_PATCH);
  assert_string_equal(gshmem_version(), version.c_str());
  assert_string_equal(gshmem_status_name(GSHMEM_OK), "GSHMEM_OK");
  assert_string_equal(gshmem_status_name(GSHMEM_ERR_NO_MEMORY), "GSHMEM_ERR_NO_MEMORY");
  assert_string_equal(gshmem_status_name(GSHMEM_ERR_SYSTEM), "GSHMEM_ERR_SYSTEM");
  for (const int unknown : {-1, GSHMEM_ERR_SYSTEM + 1}) {
    assert_non_null(gshmem_status_name(static_cast<gshmem_status_t>(unknown)));
  }
}

void numbers_each_pe_once(void**) {
  assert_int_equal(sum_over_pes(uint64_t{1} << here->me), (uint64_t{1} << here->n_pes) - 1);
  assert_ok(gshmem_check(here->job));
}

void last_error_belongs_to_the_thread(void**) {
  assert_fails(GSHMEM_ERR_ARGUMENT, "gshmem_quiet_pe", gshmem_quiet_pe(here->ctx, -7));
  const std::string mine = gshmem_last_error();
  std::string at_start = "?";
  on_threads(1, [&](int) {
    at_start = gshmem_last_error();
    assert_fails(GSHMEM_ERR_ARGUMENT, "gshmem_fence", gshmem_fence(nullptr));
  });
  assert_string_equal(at_start.c_str(), "");
  barrier();
  assert_string_equal(gshmem_last_error(), mine.c_str());
}

void jobs_end_in_any_order(void**) {
  std::array<gshmem_job_t, 3> jobs{};
  for (gshmem_job_t& job : jobs) assert_ok(gshmem_init(nullptr, &job));
  for (const int ending : {1, 0, 2}) {
    for (gshmem_job_t job : jobs) {
      if (job != nullptr) pass_a_ring(job, 100 * ending);
    }
    assert_ok(gshmem_finalize(jobs.at(ending)));
    jobs.at(ending) = nullptr;
  }
  pass_a_ring(here->job, 7);
}

void jobs_do_not_share_heaps(void**) {
  const OtherJob other;
  const Symmetric<int> foreign(1, here->space, other);
  const int value = 1;
  assert_fails(GSHMEM_ERR_ARGUMENT, "symmetric",
               gshmem_put(here->ctx, foreign, &value, sizeof value, 0));
  assert_fails(GSHMEM_ERR_ARGUMENT, "gshmem_free", gshmem_free(here->job, foreign));
  assert_int_equal(gshmem_team_translate(here->world, 0, gshmem_world(other)), -1);
}

void a_job_of_some_pes_in_another_order(void**) {
  gshmem_team_t half = nullptr;
  assert_ok(gshmem_team_split(here->world, here->me % 2, -here->me, &half));
  {
    const OtherJob job(options_over(half));
    assert_int_equal(gshmem_my_pe(job), gshmem_team_my_pe(half));
    assert_int_equal(gshmem_n_pes(job), gshmem_team_n_pes(half));
    pass_a_ring(job, 1000 * (here->me % 2));
  }
  assert_ok(gshmem_team_destroy(half));
}

void threads_run_jobs_at_once(void**) {
  std::array<gshmem_team_t, 3> teams{};
  for (gshmem_team_t& team : teams) assert_ok(gshmem_team_split(here->world, 0, 0, &team));
  on_threads(teams.size(), [&](int thread) {
    const OtherJob job(options_over(teams.at(thread)));
    for (int round = 0; round < 3; ++round) pass_a_ring(job, 100 * thread + round);
  });
  for (gshmem_team_t team : teams) assert_ok(gshmem_team_destroy(team));
}

size_t entries_of(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

size_t shared_mappings() {
  std::ifstream maps("/proc/self/maps");
  size_t count = 0;
  for (std::string line; std::getline(maps, line);) count += line[line.find(' ') + 4] == 's';
  return count;
}

size_t mapped_mib() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * sysconf(_SC_PAGESIZE) >> 20U;
}

void finalize_releases_everything(void**) {
  const auto cycle = [] {
    const OtherJob job;
    void* block = nullptr;
    gshmem_team_t team = nullptr;
    gshmem_ctx_t ctx = nullptr;
    assert_ok(gshmem_malloc(job, here->space, 1 << 20, &block));
    assert_ok(gshmem_team_split(gshmem_world(job), 0, 0, &team));
    assert_ok(gshmem_ctx_create(team, &ctx));
  };
  cycle();
  const size_t descriptors = entries_of("/proc/self/fd");
  const size_t mappings = shared_mappings();
  const size_t mib = mapped_mib();
  for (int round = 0; round < 5; ++round) cycle();
  assert_in_range(entries_of("/proc/self/fd"), 0, descriptors);
  assert_in_range(shared_mappings(), 0, mappings);
  // malloc may add an arena or two; a heap's reservation is far larger.
  assert_in_range(mapped_mib(), 0, mib + 256);
}

void options_from_an_older_header(void**) {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.size = offsetof(gshmem_options_t, heap_size);
  options.heap_size = 1;  // beyond the size, so never read
  options.n_pes = -1;
  const OtherJob job(options);
  const Symmetric<char> block(1 << 20, GSHMEM_SPACE_HOST, job);
  assert_int_equal(gshmem_n_pes(job), here->n_pes);
}

void options_from_a_newer_header(void**) {
  struct {
    gshmem_options_t known = GSHMEM_OPTIONS_DEFAULT;
    uint64_t added = 0;
  } options;
  options.known.size = sizeof options;
  pass_a_ring(OtherJob(options.known), 0);

  options.added = 1;
  gshmem_job_t job = here->job;
  assert_fails(GSHMEM_ERR_UNSUPPORTED, "option", gshmem_init(&options.known, &job));
  assert_null(job);
}

void bad_options_are_refused(void**) {
  gshmem_job_t job = nullptr;
  gshmem_options_t options = solo_options();
  options.rank = 1;
  assert_fails(GSHMEM_ERR_ARGUMENT, "rank", gshmem_init(&options, &job));

  const gshmem_unique_id_t id{};
  options = solo_options();
  options.unique_id = &id;
  assert_fails(GSHMEM_ERR_ARGUMENT, "unique_id", gshmem_init(&options, &job));

  options = GSHMEM_OPTIONS_DEFAULT;
  options.size = 0;
  assert_fails(GSHMEM_ERR_ARGUMENT, "size", gshmem_init(&options, &job));
  assert_fails(GSHMEM_ERR_ARGUMENT, "NULL", gshmem_init(nullptr, nullptr));
}

void a_bad_setting_on_one_pe_fails_all(void**) {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  if (here->me == 1) options.settings = "GSHMEM_HEAP_SIZE=1,5G";
  gshmem_job_t job = nullptr;
  assert_fails(GSHMEM_ERR_SETTING, "GSHMEM_HEAP_SIZE", gshmem_init(&options, &job));

  options.settings = here->me == 1 ? "GSHMEM_COLLECTIVE_RADIX=2" : "GSHMEM_COLLECTIVE_RADIX=3";
  assert_fails(GSHMEM_ERR_MISMATCH, "GSHMEM_COLLECTIVE_RADIX", gshmem_init(&options, &job));
  options.settings = here->me == 1 ? "GSHMEM_COLLECTIVE_ALGORITHM=ring" : "";
  assert_fails(GSHMEM_ERR_MISMATCH, "ALGORITHM is auto on PE 0 and ring on PE 1",
               gshmem_init(&options, &job));
  pass_a_ring(OtherJob(), 0);
}

void settings_are_read_at_each_init(void**) {
  for (const char* cap : {"1M", "0x400000"}) {
    setenv("GSHMEM_HEAP_SIZE", cap, 1);
    const OtherJob job;
    unsetenv("GSHMEM_HEAP_SIZE");
    void* block = nullptr;
    assert_fails(cap[0] == '1' ? GSHMEM_ERR_NO_MEMORY : GSHMEM_OK, "",
                 gshmem_malloc(job, GSHMEM_SPACE_HOST, 2 << 20, &block));
  }
}

void a_forked_child_does_not_disturb_the_job(void**) {
  (void)std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) std::exit(EXIT_SUCCESS);  // runs whatever the library left for exit to do
  assert_int_equal(waitpid(child, nullptr, 0), child);
  dawdle();
  pass_a_ring(here->job, 0);
  pass_a_ring(OtherJob(), 0);
}

void a_forked_child_releases_nothing(void**) {
  const Symmetric<int> block(1);
  gshmem_team_t team = nullptr;
  gshmem_ctx_t ctx = nullptr;
  gshmem_window_t window = nullptr;
  assert_ok(gshmem_team_split(here->world, 0, 0, &team));
  assert_ok(gshmem_ctx_create(team, &ctx));
  assert_ok(gshmem_window_create(here->job, nullptr, 0, &window));
  const auto release = [&] {
    return std::array{gshmem_window_destroy(window), gshmem_ctx_destroy(ctx),
                      gshmem_team_destroy(team)};
  };
  const auto is_refused = [](gshmem_status_t status) { return status == GSHMEM_ERR_ARGUMENT; };
  const pid_t child = fork();
  if (child == 0) {
    const bool kept_all = std::ranges::all_of(release(), is_refused) &&
                          is_refused(gshmem_free(here->job, block)) &&
                          is_refused(gshmem_finalize(here->job));
    _exit(kept_all ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
  for (const gshmem_status_t released : release()) assert_ok(released);
}

void threads_use_contexts_of_their_own(void**) {
  constexpr int n_threads = 4;
  const Symmetric<int> boxes(n_threads);
  const int last = rounds(200);
  on_threads(n_threads, [&](int thread) {
    for (int round = 1; round <= last; ++round) {
      gshmem_ctx_t ctx = nullptr;
      assert_ok(gshmem_ctx_create(here->world, &ctx));
      if (gshmem_ctx_team(ctx) != here->world) fail_msg("the context has another team");
      assert_ok(gshmem_put_nbi(ctx, boxes + thread, &round, sizeof round, here->next));
      assert_ok(gshmem_ctx_destroy(ctx));
    }
  });
  assert_ok(gshmem_sync(here->world));
  for (int thread = 0; thread < n_threads; ++thread) assert_int_equal(boxes.read(thread), last);
}

void contexts_come_from_no_pool(void**) {
  std::vector<gshmem_ctx_t> contexts(5000);
  for (gshmem_ctx_t& ctx : contexts) assert_ok(gshmem_ctx_create(here->world, &ctx));
  for (gshmem_ctx_t ctx : contexts) assert_ok(gshmem_ctx_destroy(ctx));
  assert_fails(GSHMEM_ERR_ARGUMENT, "gshmem_ctx_create", gshmem_ctx_destroy(here->ctx));
}

const CMUnitTest tests[] = {
    cmocka_unit_test(names_version_and_statuses),
    cmocka_unit_test(numbers_each_pe_once),
    cmocka_unit_test(last_error_belongs_to_the_thread),
    cmocka_unit_test(options_from_an_older_header),
    cmocka_unit_test(options_from_a_newer_header),
    cmocka_unit_test(bad_options_are_refused),
    cmocka_unit_test(a_bad_setting_on_one_pe_fails_all),
    cmocka_unit_test(settings_are_read_at_each_init),
    cmocka_unit_test(a_forked_child_does_not_disturb_the_job),
    cmocka_unit_test(a_forked_child_releases_nothing),
    cmocka_unit_test(contexts_come_from_no_pool),
};

const CMUnitTest space_tests[] = {
    cmocka_unit_test(jobs_end_in_any_order),
    cmocka_unit_test(jobs_do_not_share_heaps),
    cmocka_unit_test(a_job_of_some_pes_in_another_order),
    cmocka_unit_test(threads_run_jobs_at_once),
    cmocka_unit_test(finalize_releases_everything),
    cmocka_unit_test(threads_use_contexts_of_their_own),
};

}  // namespace
}  // namespace gshmem::test

int main() {
  start_test_job(nullptr);
  if (!test_needs_gpu()) run_job_tests(gshmem::test::tests);
  finish_test_job();

  start_test_job(nullptr);  // a process with no job left can start another
  run_job_tests_in_each_space(gshmem::test::space_tests);
  return finish_test_job();
}
