// For functions that take the place of another library's.
#pragma once

#include <dlfcn.h>

#define GSHMEM_INTERPOSED extern "C" __attribute__((visibility("default")))

// The function that would have been called without the mock.
#define GSHMEM_NEXT(name)                                                                  \
  [] {                                                                                     \
    static const auto next = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)); \
    return next;                                                                           \
  }()
