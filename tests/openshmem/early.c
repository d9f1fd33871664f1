/* A shared object that starts OpenSHMEM before main, uses it after main, and never finalizes. */
#include <shmem.h>

__attribute__((constructor)) static void start(void) { shmem_init(); }
__attribute__((destructor)) static void finish(void) { shmem_barrier_all(); }
