// For functions that take the place of another library's.
#pragma once

#include <dlfcn.h>

#define GSHMEM_INTERPOSED extern "C" __attribute__((visibility("default")))

// That of a library which the process has loaded, perhaps only as another's dependency.
#define GSHMEM_NEXT_IN(library, name)                             \
  [] {                                                            \
    static const auto next = reinterpret_cast<decltype(&(name))>( \
        dlsym(dlopen(library, RTLD_LAZY | RTLD_NOLOAD), #name));  \
    return next;                                                  \
  }()

// The function that would have been called without the mock.
#define GSHMEM_NEXT(name)                                                                  \
  [] {                                                                                     \
    static const auto next = reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name)); \
    return next;                                                                           \
  }()
