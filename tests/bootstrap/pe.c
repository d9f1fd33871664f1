/* A program without MPI, for the scripts beside it to launch. Its arguments are steps to take. */
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ring.h"

static const char* program;

static void ring(void) { ring_and_finalize(start_job(NULL), ""); }

/* Each PE writes into the next one's GPU heap. */
static void gpu_ring(void) {
  gshmem_job_t job = start_job(NULL);
  const int me = gshmem_my_pe(job);
  const int n_pes = gshmem_n_pes(job);
  gshmem_ctx_t ctx = gshmem_default_ctx(job);
  void* box = NULL;
  int got = -1;
  check(gshmem_malloc(job, GSHMEM_SPACE_GPU, sizeof me, &box));
  check(gshmem_put(ctx, box, &me, sizeof me, (me + 1) % n_pes));
  check(gshmem_barrier(gshmem_world(job)));
  check(gshmem_get(ctx, &got, box, sizeof got, me));
  printf("PE %d of %d got %d\n", me, n_pes, got);
  check(gshmem_finalize(job));
}

static void try_init(void) {
  gshmem_job_t job = NULL;
  report(gshmem_init(NULL, &job));
}

static void two_at_once(void) {
  gshmem_job_t first = start_job(NULL);
  gshmem_job_t second = start_job(NULL);
  ring_and_finalize(first, "");
  ring_and_finalize(second, "");
}

static void ring_at_exit(void) {
  if (atexit(ring) != 0) exit(EXIT_FAILURE);
}

static gshmem_job_t kept;
static void finish_kept(void) { ring_and_finalize(kept, ""); }

static void keep_until_exit(void) {
  if (atexit(finish_kept) != 0) exit(EXIT_FAILURE);
  kept = start_job(NULL);
  check(gshmem_barrier(gshmem_world(kept)));
}

/* A window makes descriptors after gshmem_init has returned. */
static void without_streams(void) {
  static char buffer[1 << 18];
  const int output = dup(STDOUT_FILENO);
  for (int stream = 0; stream < 3; ++stream) close(stream);
  gshmem_job_t job = start_job(NULL);
  gshmem_window_t window = NULL;
  check(gshmem_window_create(job, buffer, sizeof buffer, &window));
  for (int stream = 0; stream < 3; ++stream) {
    if (fcntl(stream, F_GETFD) >= 0) exit(10 + stream);
  }
  if (output < 0 || dup2(output, STDOUT_FILENO) < 0) exit(EXIT_FAILURE);
  ring_and_finalize(job, "");
}

static void await_success(pid_t child) {
  int status = -1;
  if (waitpid(child, &status, 0) != child || status != 0) exit(EXIT_FAILURE);
}

/* The child inherits the launcher's variables. */
static void run_child(void) {
  const pid_t child = fork();
  if (child == 0) {
    execl(program, program, "ring", (char*)NULL);
    _exit(EXIT_FAILURE);
  }
  await_success(child);
}

/* The child runs the exit handlers that it inherits. */
static void fork_and_exit(void) {
  const pid_t child = fork();
  if (child == 0) exit(EXIT_SUCCESS);
  await_success(child);
}

static void make_id(void) {
  gshmem_unique_id_t id;
  check(gshmem_make_unique_id(&id));
  if (fwrite(&id, sizeof id, 1, stdout) != 1) exit(EXIT_FAILURE);
}

static int number_in(const char* variable) {
  const char* text = getenv(variable);
  return text ? (int)strtol(text, NULL, 10) : -1;
}

/* The id is in the file "id". */
static void ring_by_id(void) {
  gshmem_unique_id_t id;
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.unique_id = &id;
  options.rank = number_in("TEST_RANK");
  options.n_pes = number_in("TEST_SIZE");
  FILE* file = fopen("id", "rb");
  if (!file || fread(&id, sizeof id, 1, file) != 1 || fclose(file) != 0) exit(EXIT_FAILURE);
  ring_and_finalize(start_job(&options), "");
}

int main(int argc, char** argv) {
  static const struct step steps[] = {{"ring", ring},
                                      {"gpu-ring", gpu_ring},
                                      {"try", try_init},
                                      {"two-at-once", two_at_once},
                                      {"ring-at-exit", ring_at_exit},
                                      {"keep-until-exit", keep_until_exit},
                                      {"without-streams", without_streams},
                                      {"child", run_child},
                                      {"fork", fork_and_exit},
                                      {"make-id", make_id},
                                      {"ring-by-id", ring_by_id},
                                      {NULL, NULL}};
  (void)argc;
  program = argv[0];
  return take_steps(steps, argv);
}
