/* Runs CMocka tests on every PE of one job. For C and C++:
 *
 *   int main(void) {
 *     const struct CMUnitTest tests[] = {cmocka_unit_test(ring_of_puts)};
 *     start_test_job(NULL);
 *     run_job_tests_in_each_space(tests);
 *     return finish_test_job();
 *   }
 *
 * Only PE 0 reports successes. The first failure on any PE is printed, aborts the job and ends that
 * PE. A test must skip() on all PEs or on none. From the environment:
 *
 *   TEST_FILTER     runs only the tests whose names contain it
 *   TEST_LEAVE_OUT  leaves out the tests whose names contain it
 *   TEST_FEW_ROUNDS shortens the loops that use rounds(), for an emulator or a sanitizer
 *   TEST_SEED       replaces the fixed seed of random cases
 *   TEST_NEEDS_GPU  makes the program report a skip without a GPU, and leave out the host space
 */
#ifndef GSHMEM_TESTS_HARNESS_JOB_H
#define GSHMEM_TESTS_HARNESS_JOB_H

#include <gshmem.h>
#include <stdbool.h>

#include "harness/cmocka.h"

#ifdef __cplusplus
extern "C" {
#endif

struct test_job {
  gshmem_job_t job;
  gshmem_ctx_t ctx;
  gshmem_team_t world;
  int me;
  int n_pes;
  int next; /* the neighbours in a ring of all PEs */
  int previous;
  gshmem_space_t space; /* the one under test */
};

/* This PE's view of the job, between start_test_job() and finish_test_job(). */
extern const struct test_job* const here;

/* `settings` is NULL or lines for gshmem_options_t. */
void start_test_job(const char* settings);

/* Only starts a job and fills in `here`, for a PE that runs no list of tests. */
void join_test_job(const gshmem_options_t* options, gshmem_space_t space);

/* Finalizes the job and returns the program's exit status. */
int finish_test_job(void);

/* Whether TEST_NEEDS_GPU is set. */
bool test_needs_gpu(void);

/* With GSHMEM_GPU=local-rank, makes the PE's GPU current, where the thread will then allocate. */
void use_own_gpu(void);

/* Collective: whether every PE has a GPU. */
bool test_job_has_gpu(void);

/* Collective: finishes the job and exits with a skip unless every PE has a GPU. */
void require_gpu(void);

/* A barrier follows each test. Without a GPU, the spaces that need one are skipped. */
void run_tests_in_space(gshmem_space_t space, const struct CMUnitTest* tests, size_t count);
void run_tests_in_each_space(const struct CMUnitTest* tests, size_t count);

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define run_job_tests(tests) run_tests_in_space(GSHMEM_SPACE_HOST, tests, LENGTH_OF(tests))
#define run_job_tests_in_each_space(tests) run_tests_in_each_space(tests, LENGTH_OF(tests))

/* These two need no test job, and work on any thread. */
#define assert_ok(call) check_status(GSHMEM_OK, "", (call), #call, __FILE__, __LINE__)
#define assert_fails(status, text, call) \
  check_status(status, text, (call), #call, __FILE__, __LINE__)
void check_status(gshmem_status_t expected, const char* text, gshmem_status_t actual,
                  const char* call, const char* file, int line);

/* Collective: symmetric zeros in the space under test, and their release. */
void* symmetric_zeros(size_t bytes);
void free_symmetric(void* block);

/* Access to this PE's own memory in any space. */
void copy_bytes(void* dest, const void* source, size_t bytes);
void fill_bytes(void* dest, int value, size_t bytes);
uint64_t read_word(const uint64_t* word);
void write_word(uint64_t* word, uint64_t value);

/* Compares memory in any space with host memory, and names the first difference. */
#define assert_bytes(actual, expected, bytes) \
  check_bytes(actual, expected, bytes, #actual, __FILE__, __LINE__)
void check_bytes(const void* actual, const void* expected, size_t bytes, const char* name,
                 const char* file, int line);

/* A generator's state. Equal `stream`s give equal numbers on every PE. */
uint64_t random_seed(uint64_t stream);
uint64_t random_next(uint64_t* state);
size_t random_below(uint64_t* state, size_t limit);
void random_bytes(uint64_t* state, void* host_memory, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
