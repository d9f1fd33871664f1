/* The routines that have no type. The harness runs a gshmem job beside OpenSHMEM's own. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <shmemx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/job.h"
#include "openshmem/types_test.h"

enum { mib = 1 << 20 };

static int initialized = 7;
static char untouched[512 * mib];
static const long constants[] = {11, 12, 13};
static shmem_ctx_t in_an_initializer = SHMEM_CTX_DEFAULT;

static void the_heap(void** state) {
  (void)state;
  long* zeros = shmem_calloc(4, sizeof *zeros);
  char* aligned = shmem_align(4096, 1);
  assert_int_equal((uintptr_t)aligned % 4096, 0);
  shmem_long_p(zeros + 3, here->me, here->next);
  zeros = shmem_realloc(zeros, 8 * mib);
  assert_int_equal(zeros[0] + zeros[3], here->previous);
  shmem_long_p(zeros + mib - 1, 5, here->next);
  assert_null(shmem_realloc(zeros, SIZE_MAX / 2));
  assert_int_equal(zeros[mib - 1], 5);
  assert_null(shmem_realloc(zeros, 0));
  shfree(aligned);
  /* These do nothing, so they need no other PE. */
  if (here->me == 0) {
    assert_null(shmem_malloc_with_hints(0, SHMEM_MALLOC_SIGNAL_REMOTE));
    assert_null(shmem_calloc(0, 8));
    assert_null(shmem_align(8, 0));
    assert_null(shmem_realloc(NULL, 0));
    shmem_free(NULL);
    shmem_putmem(NULL, NULL, 0, here->next);
    shmem_long_iget(NULL, NULL, 1, 1, 0, here->next);
  }
}

static void alignments_beyond_the_heaps(void** state) {
  (void)state;
  long* blocks[2] = {shmem_align(4 * mib, 16), shmem_align(64 * mib, 16)};
  assert_int_equal((uintptr_t)blocks[0] % (4 * mib) + (uintptr_t)blocks[1] % (64 * mib), 0);
  assert_null(shmem_align(4 * mib, SIZE_MAX / 2));
  assert_null(shmem_align(6 * mib, 8));
  shmem_long_p(blocks[0] + 1, here->me, here->next);
  blocks[0] = shmem_realloc(blocks[0], 64);
  assert_int_equal(shmem_long_g(blocks[0] + 1, here->next), here->me);
  shmem_free(blocks[1]);
  shmem_free(blocks[0]);
}

static long resident_mib(void) {
  char line[128] = "";
  FILE* file = fopen("/proc/self/statm", "r");
  if (file == NULL) return -1;
  assert_non_null(fgets(line, sizeof line, file));
  (void)fclose(file);
  return strtol(strchr(line, ' '), NULL, 10) * getpagesize() / mib;
}

static void global_variables(void** state) {
  (void)state;
  assert_int_equal(shmem_int_g(&initialized, here->next), 7);
  shmem_char_p(&untouched[sizeof untouched - 1], 3, here->next);
  shmem_barrier_all();
  assert_int_equal(untouched[sizeof untouched - 1], 3);
  assert_in_range(resident_mib(), 0, 400);

  const bool shared = shmem_team_translate_pe(SHMEM_TEAM_WORLD, here->next, SHMEM_TEAM_SHARED) >= 0;
  const int* remote = shmem_ptr(&initialized, here->next);
  assert_int_equal(remote != NULL && *remote == 7, shared);
  assert_ptr_equal(shmem_ptr(&initialized, here->me), &initialized);
  assert_true(shmem_addr_accessible(&initialized, here->next));
  assert_false(shmem_addr_accessible(&initialized, here->n_pes));
  assert_false(shmem_addr_accessible(&remote, here->next));
  assert_null(shmem_ptr(&remote, here->next));

  long got[2];
  shmem_long_iget(got, constants, 1, 2, 2, here->next);
  assert_int_equal(got[0] + got[1] + shmem_long_g(constants + 1, here->next), 36);
  assert_true(shmem_addr_accessible(constants, here->next));
}

static void a_child_has_its_own_variables(void** state) {
  (void)state;
  const pid_t child = fork();
  if (child == 0) _exit(initialized++);
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(WEXITSTATUS(status), 7);
  shmem_barrier_all();
  assert_int_equal(shmem_int_g(&initialized, here->next), 7);
}

static void teams_and_contexts(void** state) {
  (void)state;
  static int box;
  const int n = here->n_pes;
  shmem_team_t reversed;
  shmem_team_config_t config = {3};
  assert_int_equal(shmem_team_split_strided(SHMEM_TEAM_WORLD, n - 1, -1, n, &config,
                                            SHMEM_TEAM_NUM_CONTEXTS, &reversed),
                   0);
  config.num_contexts = 0;
  assert_int_equal(shmem_team_get_config(reversed, SHMEM_TEAM_NUM_CONTEXTS, &config), 0);
  assert_int_equal(config.num_contexts, 3);
  assert_int_equal(shmem_team_my_pe(reversed), n - 1 - here->me);
  assert_ptr_equal(shmem_team_ptr(reversed, &box, n - 1 - here->me), &box);

  shmem_ctx_t ctx;
  shmem_team_t team;
  assert_int_equal(shmem_team_create_ctx(reversed, SHMEM_CTX_SERIALIZED, &ctx), 0);
  assert_int_equal(shmem_ctx_get_team(ctx, &team), 0);
  assert_ptr_equal(team, reversed);
  assert_ptr_equal(gshmem_ctx_team(shmemx_gshmem_ctx(ctx)), shmemx_gshmem_team(team));
  shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, NULL, 0);
  shmem_p(ctx, &box, here->me, here->me);
  shmem_ctx_session_stop(ctx);
  shmem_ctx_pe_quiet(ctx, &here->me, 1);
  assert_int_equal(shmem_sync(reversed), 0);
  assert_int_equal(box, n - 1 - here->me);

  shmem_team_t row;
  shmem_team_t column;
  assert_int_equal(shmem_team_split_2d(reversed, n + 1, NULL, 0, &row, NULL, 0, &column), 0);
  shmem_team_destroy(reversed);
  assert_int_equal(shmem_team_translate_pe(row, 0, SHMEM_TEAM_WORLD), n - 1);
  assert_int_equal(shmem_team_n_pes(column), 1);
  assert_int_equal(shmem_ctx_get_team(in_an_initializer, &team), 0);
  assert_ptr_equal(team, SHMEM_TEAM_WORLD);
}

static void invalid_handles(void** state) {
  (void)state;
  shmem_team_t team = SHMEM_TEAM_WORLD;
  shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
  assert_true(shmem_team_split_strided(team, 0, 1, here->n_pes + 1, NULL, 0, &team));
  assert_ptr_equal(team, SHMEM_TEAM_INVALID);
  assert_true(shmem_team_split_strided(team, 0, 1, 1, NULL, 0, &team));
  assert_true(shmem_team_get_config(team, 0, NULL));
  assert_int_equal(shmem_team_my_pe(team), -1);
  assert_int_equal(shmem_team_translate_pe(team, 0, SHMEM_TEAM_WORLD), -1);
  assert_null(shmem_team_ptr(team, &initialized, 0));
  assert_true(shmem_team_create_ctx(team, 0, &ctx));
  assert_ptr_equal(ctx, SHMEM_CTX_INVALID);
  assert_true(shmem_ctx_get_team(ctx, &team));
  shmem_ctx_fence(ctx);
  shmem_ctx_quiet(ctx);
  shmem_ctx_destroy(ctx);
  shmem_team_destroy(team);
}

static void null_is_a_buffer_of_no_elements(void** state) {
  (void)state;
  static uint64_t signal;
  shmem_long_put(NULL, NULL, 0, 0);
  shmem_long_get_nbi(NULL, NULL, 0, 0);
  shmem_long_iput(NULL, NULL, 1, 1, 0, 0);
  shmem_long_ibget(NULL, NULL, 1, 1, 1, 0, 0);
  shmem_putmem_signal(NULL, NULL, 0, &signal, 1, SHMEM_SIGNAL_SET, here->me);
  shmem_pe_quiet(NULL, 0);
  shmem_long_wait_until_all_vector(NULL, 0, NULL, SHMEM_CMP_EQ, NULL);
  assert_int_equal(shmem_long_wait_until_some(NULL, 0, NULL, NULL, SHMEM_CMP_EQ, 0), 0);
  assert_int_equal(shmem_long_broadcast(SHMEM_TEAM_WORLD, NULL, NULL, 0, 0), 0);
  assert_int_equal(shmem_long_collect(SHMEM_TEAM_WORLD, NULL, NULL, 0), 0);
  assert_int_equal(shmem_long_alltoalls(SHMEM_TEAM_WORLD, NULL, NULL, 1, 1, 0), 0);
  assert_int_equal(shmem_long_sum_exscan(SHMEM_TEAM_WORLD, NULL, NULL, 0), 0);
  shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, 1);
}

static void locks_and_signals(void** state) {
  (void)state;
  static long lock;
  static int count;
  static uint64_t signal;
  for (int i = 0; i < 20; ++i) {
    shmem_set_lock(&lock);
    shmem_int_p(&count, shmem_int_g(&count, 0) + 1, 0);
    shmem_clear_lock(&lock);
  }
  shmem_signal_set(&signal, 4, here->next);
  shmem_barrier_all();
  shmem_signal_add(SHMEM_CTX_DEFAULT, &signal, 1, here->next);
  assert_int_equal(shmem_int_g(&count, 0), 20 * here->n_pes);
  if (here->me == 0) assert_int_equal(shmem_test_lock(&lock), 0);
  shmem_barrier_all();
  if (here->me != 0) assert_int_equal(shmem_test_lock(&lock), 1);
  assert_int_equal(shmem_signal_fetch(&signal), 5);
}

enum { long_array = 9000 };
struct arrays {
  long sync[SHMEM_SYNC_SIZE];
  int mine[long_array];
  int all[long_array];
  int work[long_array / 2 + 1];
};

static void check_active_set(struct arrays* a, int start, int log_stride, int n) {
  const int me = (here->me - start) >> log_stride;
  for (int i = 0; i < long_array; ++i) a->mine[i] = 100 * me + i;
  a->all[0] = -1;
  shmem_barrier(start, log_stride, n, a->sync);
  shmem_broadcast32(a->all, a->mine, 2, n - 1, start, log_stride, n, a->sync);
  assert_int_equal(a->all[0], me == n - 1 ? -1 : 100 * (n - 1));
  shmem_sync(start, log_stride, n, a->sync);
  shmem_broadcast64(a->all, constants, 3, 0, start, log_stride, n, a->sync);
  if (me != 0) assert_memory_equal(a->all, constants, sizeof constants);
  shmem_sync(start, log_stride, n, a->sync);
  shmem_collect32(a->all, a->mine, me == 0 ? 2 : 1, start, log_stride, n, a->sync);
  for (int pe = 0; pe < n; ++pe) assert_int_equal(a->all[pe + 1], pe == 0 ? 1 : 100 * pe);
  shmem_sync(start, log_stride, n, a->sync);
  shmem_collect32(a->all, me == 0 ? NULL : a->mine, me == 0 ? 0 : 1, start, log_stride, n, a->sync);
  for (int pe = 1; pe < n; ++pe) assert_int_equal(a->all[pe - 1], 100 * pe);
  shmem_collect32(NULL, NULL, 0, start, log_stride, n, a->sync);
  shmem_fcollect32(NULL, NULL, 0, start, log_stride, n, a->sync);
  shmem_alltoall32(NULL, NULL, 0, start, log_stride, n, a->sync);
  shmem_alltoalls32(NULL, NULL, 1, 1, 0, start, log_stride, n, a->sync);
  shmem_broadcast64(NULL, me == 0 ? constants : NULL, 0, 0, start, log_stride, n, a->sync);
  shmem_int_sum_to_all(NULL, NULL, 0, start, log_stride, n, NULL, a->sync);
  shmem_fcollect64(a->all, a->mine, 1, start, log_stride, n, a->sync);
  for (int pe = 0; pe < n; ++pe) assert_int_equal(a->all[2 * pe + 1], 100 * pe + 1);
  shmem_alltoall32(a->all, a->mine, 2, start, log_stride, n, a->sync);
  for (int pe = 0; pe < n; ++pe) assert_int_equal(a->all[2 * pe + 1], 100 * pe + 2 * me + 1);
  shmem_alltoalls32(a->all, a->mine, 3, 2, 2, start, log_stride, n, a->sync);
  for (int pe = 0; pe < n; ++pe) assert_int_equal(a->all[6 * pe + 3], 100 * pe + 4 * me + 2);
  shmem_broadcast32(a->all, a->mine, long_array, 0, start, log_stride, n, a->sync);
  for (int i = 0; i < long_array && me != 0; ++i) assert_int_equal(a->all[i], i);
  shmem_int_sum_to_all(a->mine, a->mine, long_array, start, log_stride, n, a->work, a->sync);
  for (int i = 0; i < long_array; ++i) assert_int_equal(a->mine[i], 50 * n * (n - 1) + n * i);
  for (int i = 0; i < SHMEM_SYNC_SIZE; ++i) assert_int_equal(a->sync[i], SHMEM_SYNC_VALUE);
}

static void active_sets(void** state) {
  (void)state;
  static struct arrays arrays[2];
  const int odd = here->me % 2;
  check_active_set(arrays, odd, 1, (here->n_pes + 1 - odd) / 2);
  check_active_set(arrays + 1, 0, 0, here->n_pes);
}

static void* check_whole_set(void* arrays) {
  check_active_set(arrays, 0, 0, here->n_pes);
  return NULL;
}

static void threads_share_an_active_set(void** state) {
  (void)state;
  static struct arrays arrays[2];
  int provided = 0;
  assert_int_equal(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided), 0);
  assert_int_equal(provided, SHMEM_THREAD_MULTIPLE);
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, NULL, check_whole_set, arrays), 0);
  check_whole_set(arrays + 1);
  assert_int_equal(pthread_join(thread, NULL), 0);
  shmem_finalize();
  shmem_query_initialized(&provided);
  assert_true(provided);
}

static void the_library_starts_again(void** state) {
  (void)state;
  shmem_int_p(&initialized, 20 + here->me, here->next);
  shmem_finalize();
  int running = 1;
  shmem_query_initialized(&running);
  assert_false(running);
  assert_int_equal(initialized, 20 + here->previous);
  shmem_init();
  assert_int_equal(shmem_int_g(&initialized, here->next), 20 + here->me);
}

static _Thread_local int atomics_left_to_gshmem;

/* Takes the place of the library's, to count the calls. */
gshmem_status_t gshmem_atomic(gshmem_ctx_t ctx, gshmem_type_t type, gshmem_atomic_op_t op,
                              void* word, const void* operand, void* fetched, int pe) {
  __typeof__(gshmem_atomic)* real = NULL;
  *(void**)&real = dlsym(RTLD_NEXT, "gshmem_atomic");
  ++atomics_left_to_gshmem;
  return real(ctx, type, op, word, operand, fetched, pe);
}

static bool increments_by_itself(long* counter) {
  const int before = atomics_left_to_gshmem;
  shmem_long_atomic_fetch_inc(counter, here->next);
  return atomics_left_to_gshmem == before;
}

/* It follows a fresh start. GPUs that cannot reach each other give the job a network later on. */
static void atomics_run_on_the_processor_only_if_gshmems_do(void** state) {
  (void)state;
  static long counter;
  const bool is_direct = increments_by_itself(&counter);
  gshmem_job_t job = shmemx_gshmem_job();
  assert_int_equal(is_direct, gshmem_has_cpu_atomics(job) && shmem_ptr(&counter, here->next));
  if (getenv("GSHMEM_TEST_PEER_ACCESS") != NULL) {
    void* block = NULL;
    assert_true(is_direct);
    assert_ok(gshmem_malloc(job, GSHMEM_SPACE_GPU, 8, &block));
    assert_false(gshmem_has_cpu_atomics(job));
  }
  assert_true(!increments_by_itself(&counter) || gshmem_has_cpu_atomics(job));
  shmem_barrier_all();
  assert_int_equal(counter, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_heap),
      cmocka_unit_test(alignments_beyond_the_heaps),
      cmocka_unit_test(global_variables),
      cmocka_unit_test(a_child_has_its_own_variables),
      cmocka_unit_test(teams_and_contexts),
      cmocka_unit_test(invalid_handles),
      cmocka_unit_test(null_is_a_buffer_of_no_elements),
      cmocka_unit_test(locks_and_signals),
      cmocka_unit_test(active_sets),
      cmocka_unit_test(threads_share_an_active_set),
      cmocka_unit_test(the_library_starts_again),
      cmocka_unit_test(atomics_run_on_the_processor_only_if_gshmems_do)};
  start_test_job(NULL);
  shmem_init();
  run_tests_of_every_type();
  run_job_tests(tests);
  shmem_finalize();
  return finish_test_job();
}
