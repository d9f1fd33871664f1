/* The program that the scripts beside it launch, and that loader.c loads. Its arguments are steps.
 */
#define _POSIX_C_SOURCE 200809L
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bootstrap/ring.h"

static void ring(void) { ring_and_finalize(start_job(NULL), ""); }

static void try_init(void) {
  gshmem_job_t job = NULL;
  report(gshmem_init(NULL, &job));
}

static uint64_t* new_word(gshmem_job_t job, gshmem_space_t space) {
  void* word = NULL;
  check(gshmem_calloc(job, space, 1, sizeof(uint64_t), &word));
  return word;
}

/* With every thread that the library can have. */
static gshmem_job_t start_busy_job(void) {
  gshmem_job_t job = start_job(NULL);
  new_word(job, GSHMEM_SPACE_GPU);
  new_word(job, GSHMEM_SPACE_PINNED);
  return job;
}

static void busy_ring(void) { ring_and_finalize(start_busy_job(), ""); }

static void large_ring(void) {
  gshmem_job_t job = start_job(NULL);
  void* block = NULL;
  check(gshmem_calloc(job, GSHMEM_SPACE_HOST, 70, (size_t)1 << 20, &block));
  ring_and_finalize(job, "");
}

/* The others may have left before this PE is out of its last barrier. */
static void leave_open(void) {
  gshmem_job_t job = start_busy_job();
  (void)gshmem_barrier(gshmem_world(job));
}

static gshmem_status_t wait_for(gshmem_job_t job, const uint64_t* word, uint64_t value) {
  return gshmem_signal_wait(gshmem_default_ctx(job), word, GSHMEM_CMP_EQ, value, NULL);
}

static void linger(void) {
  gshmem_job_t job = start_busy_job();
  const uint64_t* word = new_word(job, GSHMEM_SPACE_HOST);
  printf("lingering %d\n", (int)getpid());
  report(wait_for(job, word, 1));
  pause();
}

/* PE 1 runs $TEST_FAULT once all are past their set-up, and $TEST_REPAIR if it survives. */
static void suffer(void) {
  gshmem_job_t job = start_job(NULL);
  uint64_t* word = new_word(job, GSHMEM_SPACE_HOST);
  const int is_victim = gshmem_my_pe(job) == 1;
  check(gshmem_signal(gshmem_default_ctx(job), word, 1, GSHMEM_SIGNAL_ADD, 1));
  if (is_victim) check(wait_for(job, word, gshmem_n_pes(job)));
  const time_t start = time(NULL);
  /* NOLINTBEGIN(bugprone-command-processor): the commands are the test's own */
  if (is_victim && system(getenv("TEST_FAULT")) != 0) exit(EXIT_SUCCESS);
  report(wait_for(job, word, UINT64_MAX));
  printf("after %d s\n", (int)(time(NULL) - start));
  (void)gshmem_finalize(job);
  if (is_victim && system(getenv("TEST_REPAIR")) != 0) exit(EXIT_FAILURE);
  /* NOLINTEND(bugprone-command-processor) */
}

static void give_up_on_a_stuck_pe(void) {
  gshmem_job_t job = start_job(NULL);
  if (gshmem_my_pe(job) == 0) report(gshmem_barrier(gshmem_world(job)));
  while (gshmem_my_pe(job) == 1 && access("gave-up", F_OK) != 0) sleep(1);
  exit(EXIT_FAILURE);
}

/* PE 0 swaps the two sides of a put. PE 1 is late, and only asks what an address is. */
static void ignore_refusals(void) {
  gshmem_job_t job = start_job(NULL);
  gshmem_ctx_t ctx = gshmem_default_ctx(job);
  const uint64_t* word = new_word(job, GSHMEM_SPACE_HOST);
  uint64_t local = 0;
  gshmem_space_t space = GSHMEM_SPACE_HOST;
  if (gshmem_my_pe(job) == 0) {
    (void)gshmem_put(ctx, &local, word, sizeof local, 1);
    check(gshmem_barrier(gshmem_world(job)));
    (void)gshmem_get(ctx, &local, word, sizeof local, 2);
  } else {
    (void)gshmem_space_of(job, &local, &space);
    sleep(1);
    check(gshmem_barrier(gshmem_world(job)));
  }
  check(gshmem_finalize(job));
}

/* The parent has freed before, so the child must not go by what that call learnt. */
static void release_in_a_child(void) {
  gshmem_job_t job = start_job(NULL);
  check(gshmem_free(job, new_word(job, GSHMEM_SPACE_HOST)));
  uint64_t* word = new_word(job, GSHMEM_SPACE_HOST);
  const pid_t child = fork();
  if (child == 0) {
    report(gshmem_free(job, word));
    report(gshmem_finalize(job));
    _exit(EXIT_SUCCESS);
  }
  waitpid(child, NULL, 0);
  ring_and_finalize(job, "");
}

static void finalize_twice(void) {
  gshmem_job_t job = start_job(NULL);
  check(gshmem_finalize(job));
  report(gshmem_finalize(job));
}

static int collect(const void* mine, void* all, size_t bytes, void* outer) {
  return (int)gshmem_collect(gshmem_world(outer), all, mine, bytes);
}

/* Another job of the same PEs. */
static gshmem_status_t start_within(gshmem_job_t outer, gshmem_allgather_fn allgather,
                                    gshmem_job_t* job) {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.rank = gshmem_my_pe(outer);
  options.n_pes = gshmem_n_pes(outer);
  options.allgather = allgather;
  options.user_data = outer;
  return gshmem_init(&options, job);
}

/* The record that starts with the version keeps that layout in every release. It comes this way
 * only if the PEs cannot connect, so their endpoints are wiped. */
static int collect_as_newer(const void* mine, void* all, size_t bytes, void* outer) {
  const int version[] = {GSHMEM_VERSION_MAJOR, GSHMEM_VERSION_MINOR, GSHMEM_VERSION_PATCH};
  const size_t endpoint_bytes = 128;
  const int result = collect(mine, all, bytes, outer);
  if (bytes == endpoint_bytes) memset(all, 0, bytes * (size_t)gshmem_n_pes(outer));
  if (bytes > sizeof version && memcmp(mine, version, sizeof version) == 0) {
    ((int*)((char*)all + bytes))[1] += 100;
  }
  return result;
}

static void differ_in_version(void) {
  gshmem_job_t outer = start_job(NULL);
  gshmem_job_t job = NULL;
  report(start_within(outer, collect_as_newer, &job));
  check(gshmem_finalize(outer));
}

enum { calls_with_descriptors = 5 };

static gshmem_status_t call_with_descriptors(int number, gshmem_job_t outer, gshmem_job_t* job) {
  static char buffer[8192];
  void* block = NULL;
  gshmem_team_t team = NULL;
  gshmem_window_t window = NULL;
  switch (number) {
    case 0: return start_within(outer, collect, job);
    case 1: return gshmem_window_create(*job, buffer, sizeof buffer, &window);
    case 2: return gshmem_malloc(*job, GSHMEM_SPACE_GPU, 8, &block);
    case 3: return gshmem_malloc(*job, GSHMEM_SPACE_PINNED, 8, &block);
    default: return gshmem_team_split(gshmem_world(*job), 0, 0, &team);
  }
}

static void check_alike(gshmem_job_t outer, gshmem_status_t status) {
  const int mine[] = {(int)status, -(int)status};
  int most[] = {0, 0};
  char text[1024];
  (void)snprintf(text, sizeof text, "%s", gshmem_last_error());
  check(gshmem_reduce(gshmem_world(outer), most, mine, 2, GSHMEM_TYPE_INT32, GSHMEM_OP_MAX));
  if (most[0] == -most[1]) return;
  printf("the statuses differ: %s: %s\n", gshmem_status_name(status), text);
  exit(EXIT_FAILURE);
}

/* Each PE in turn tries each call with room for no descriptor, then for one, until it works. */
static void run_short_of_descriptors(void) {
  gshmem_job_t outer = start_job(NULL);
  struct rlimit plenty;
  getrlimit(RLIMIT_NOFILE, &plenty);
  for (int poor = 0; poor < gshmem_n_pes(outer); ++poor) {
    gshmem_job_t job = NULL;
    for (int call = 0; call < calls_with_descriptors; ++call) {
      gshmem_status_t status = GSHMEM_ERR_SYSTEM;
      for (rlim_t room = 0; status != GSHMEM_OK; ++room) {
        if (room == 100) check(status);
        const int lowest_free = dup(STDOUT_FILENO);
        if (lowest_free >= 0) close(lowest_free);
        const struct rlimit few = {(rlim_t)lowest_free + room, plenty.rlim_max};
        if (gshmem_my_pe(outer) == poor) setrlimit(RLIMIT_NOFILE, &few);
        status = call_with_descriptors(call, outer, &job);
        setrlimit(RLIMIT_NOFILE, &plenty);
        if (status != GSHMEM_OK && gshmem_my_pe(outer) == 0) report(status);
        check_alike(outer, status);
      }
    }
    ring_and_finalize(job, "");
  }
  check(gshmem_finalize(outer));
}

__attribute__((visibility("default"))) int main(int argc, char** argv) {
  static const struct step steps[] = {{"ring", ring},
                                      {"busy-ring", busy_ring},
                                      {"large-ring", large_ring},
                                      {"try", try_init},
                                      {"leave-open", leave_open},
                                      {"linger", linger},
                                      {"suffer", suffer},
                                      {"give-up", give_up_on_a_stuck_pe},
                                      {"ignore-refusals", ignore_refusals},
                                      {"release-in-a-child", release_in_a_child},
                                      {"finalize-twice", finalize_twice},
                                      {"differ-in-version", differ_in_version},
                                      {"run-short-of-descriptors", run_short_of_descriptors},
                                      {NULL, NULL}};
  (void)argc;
  return take_steps(steps, argv);
}
