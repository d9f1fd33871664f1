/* CMocka with the headers that it needs first, for C and C++. */
#ifndef GSHMEM_TESTS_HARNESS_CMOCKA_H
#define GSHMEM_TESTS_HARNESS_CMOCKA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif
#include <cmocka.h>
#ifdef __cplusplus
}
#endif

/* This macro would rename the library's fail() and the streams' own. Use fail_msg(). */
#undef fail
#undef fail_msg
#define fail_msg(...)          \
  do {                         \
    print_error(__VA_ARGS__);  \
    print_error("\n");         \
    _fail(__FILE__, __LINE__); \
  } while (0)

/* The exit status with which a test program reports that it could not run here. */
enum { exit_skipped = 77 };

/* Makes the whole test report a skip, unless it fails: see run_test.sh. */
static inline void record_skip(const char* what) {
  const char* path = getenv("TEST_SKIPS");
  FILE* file = path ? fopen(path, "a") : NULL; /* NOLINT(modernize-use-nullptr): C too */
  if (!file) return;
  (void)fprintf(file, "%s\n", what);
  (void)fclose(file);
}

/* Ends a case that this machine or this build cannot run. */
#undef skip
#define skip() (record_skip(__func__), _skip(__FILE__, __LINE__))

/* Ends a case that belongs to another run of the program, such as one in another space. */
#define not_applicable() _skip(__FILE__, __LINE__)

#endif
