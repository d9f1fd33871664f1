#include "harness/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct test_job current;
const struct test_job* const here = &current;

static FILE* held_output; /* what a PE other than 0 would have printed */

static const char* const space_names[] = {"host", "gpu", "pinned"};

bool test_needs_gpu(void) { return getenv("TEST_NEEDS_GPU") != NULL; }

/* The cause is printed first: once the others notice the abort, the launcher may end this PE. */
static void give_up(const char* where) {
  (void)fflush(stdout);
  if (held_output) {
    char line[1024];
    (void)fseek(held_output, 0, SEEK_SET);
    while (fgets(line, sizeof line, held_output)) print_error("PE %d: %s", here->me, line);
  }
  print_error("PE %d of %d failed in %s (%s space)\n", here->me, here->n_pes, where,
              space_names[here->space]);
  gshmem_abort(here->job, where);
  _exit(EXIT_FAILURE);
}

static void must_succeed(gshmem_status_t status, const char* where) {
  if (status == GSHMEM_OK) return;
  print_error("%s\n", gshmem_last_error());
  give_up(where);
}

void join_test_job(const gshmem_options_t* options, gshmem_space_t space) {
  must_succeed(gshmem_init(options, &current.job), "gshmem_init");
  current.space = space;
  current.ctx = gshmem_default_ctx(here->job);
  current.world = gshmem_world(here->job);
  current.me = gshmem_my_pe(here->job);
  current.n_pes = gshmem_n_pes(here->job);
  current.next = (here->me + 1) % here->n_pes;
  current.previous = (here->me + here->n_pes - 1) % here->n_pes;
}

void start_test_job(const char* settings) {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.settings = settings;
  join_test_job(&options, GSHMEM_SPACE_HOST);

  /* The one format that is brief and goes to standard output alone. */
  cmocka_set_message_output(CM_OUTPUT_SUBUNIT);
  if (here->me != 0 && !held_output) {
    held_output = tmpfile();
    if (held_output) dup2(fileno(held_output), STDOUT_FILENO);
  }
  if (!test_needs_gpu()) return;
  require_gpu();
  use_own_gpu();
}

void use_own_gpu(void) {
  const char* gpu = getenv("GSHMEM_GPU");
  if (!test_needs_gpu() || !here->job || !gpu || strcmp(gpu, "local-rank") != 0) return;
  must_succeed(gshmem_gpu_select(here->job, GSHMEM_GPU_BY_LOCAL_RANK), "gshmem_gpu_select");
}

int finish_test_job(void) {
  const gshmem_status_t status = gshmem_finalize(here->job);
  current.job = NULL;
  must_succeed(status, "gshmem_finalize");
  return EXIT_SUCCESS;
}

bool test_job_has_gpu(void) {
  int mine = 0;
  int fewest = 0;
  must_succeed(gshmem_gpu_count(here->job, &mine), "gshmem_gpu_count");
  must_succeed(gshmem_reduce(here->world, &fewest, &mine, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_MIN),
               "counting GPUs");
  return fewest > 0;
}

void require_gpu(void) {
  if (test_job_has_gpu()) return;
  print_message("skip: no GPU\n");
  finish_test_job();
  exit(exit_skipped);
}

void run_tests_in_space(gshmem_space_t space, const struct CMUnitTest* tests, size_t count) {
  if (space != GSHMEM_SPACE_HOST && !test_job_has_gpu()) {
    print_message("skip: the %s space needs a GPU\n", space_names[space]);
    record_skip("the spaces that need a GPU");
    return;
  }
  print_message("space: %s\n", space_names[space]);
  current.space = space;
  const char* filter = getenv("TEST_FILTER");
  const char* left_out = getenv("TEST_LEAVE_OUT");
  for (const struct CMUnitTest* test = tests; test < tests + count; ++test) {
    if (filter && !strstr(test->name, filter)) continue;
    if (left_out && strstr(test->name, left_out)) continue;
    if (held_output && ftruncate(STDOUT_FILENO, 0) == 0) lseek(STDOUT_FILENO, 0, SEEK_SET);
    if (_cmocka_run_group_tests(test->name, test, 1, NULL, NULL) != 0) give_up(test->name);
    must_succeed(gshmem_barrier(here->world), test->name);
  }
  current.space = GSHMEM_SPACE_HOST;
}

void run_tests_in_each_space(const struct CMUnitTest* tests, size_t count) {
  if (!test_needs_gpu()) run_tests_in_space(GSHMEM_SPACE_HOST, tests, count);
  run_tests_in_space(GSHMEM_SPACE_GPU, tests, count);
  run_tests_in_space(GSHMEM_SPACE_PINNED, tests, count);
}

void check_status(gshmem_status_t expected, const char* text, gshmem_status_t actual,
                  const char* call, const char* file, int line) {
  const char* message = actual == GSHMEM_OK ? "" : gshmem_last_error();
  if (actual == expected && strstr(message, text)) return;
  print_error("%s:%d: PE %d: %s\n  expected %s \"%s\"\n  got %s \"%s\"\n", file, line, here->me,
              call, gshmem_status_name(expected), text, gshmem_status_name(actual), message);
  _fail(file, line);
}

void* symmetric_zeros(size_t bytes) {
  void* block = NULL;
  assert_ok(gshmem_calloc(here->job, here->space, bytes, 1, &block));
  return block;
}

void free_symmetric(void* block) { assert_ok(gshmem_free(here->job, block)); }

void copy_bytes(void* dest, const void* source, size_t bytes) {
  if (bytes > 0) assert_ok(gshmem_copy(here->job, dest, source, bytes));
}

static unsigned char* host_buffer(size_t bytes) {
  unsigned char* buffer = calloc(bytes + 1, 1);
  if (!buffer) give_up("calloc");
  return buffer;
}

void fill_bytes(void* dest, int value, size_t bytes) {
  unsigned char* filled = host_buffer(bytes);
  memset(filled, value, bytes);
  copy_bytes(dest, filled, bytes);
  free(filled);
}

uint64_t read_word(const uint64_t* word) {
  uint64_t value = 0;
  copy_bytes(&value, word, sizeof value);
  return value;
}

void write_word(uint64_t* word, uint64_t value) { copy_bytes(word, &value, sizeof value); }

void check_bytes(const void* actual, const void* expected, size_t bytes, const char* name,
                 const char* file, int line) {
  const unsigned char* wanted = expected;
  unsigned char* found = host_buffer(bytes);
  copy_bytes(found, actual, bytes);
  const bool differs = bytes > 0 && memcmp(found, wanted, bytes) != 0;
  if (differs) {
    size_t at = 0;
    while (found[at] == wanted[at]) ++at;
    print_error("%s:%d: PE %d: byte %zu of %zu of %s is 0x%02x, not 0x%02x\n", file, line, here->me,
                at, bytes, name, found[at], wanted[at]);
  }
  free(found);
  if (differs) _fail(file, line);
}

uint64_t random_seed(uint64_t stream) {
  const char* seed = getenv("TEST_SEED");
  uint64_t state = seed ? strtoull(seed, NULL, 0) : 1;
  state = random_next(&state) ^ stream;
  return random_next(&state);
}

/* SplitMix64 */
uint64_t random_next(uint64_t* state) {
  uint64_t bits = *state += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

size_t random_below(uint64_t* state, size_t limit) { return random_next(state) % limit; }

void random_bytes(uint64_t* state, void* host_memory, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
    const uint64_t bits = random_next(state);
    memcpy((char*)host_memory + at, &bits, bytes - at < sizeof bits ? bytes - at : sizeof bits);
  }
}
