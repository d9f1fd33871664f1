// What the test driver offers in place of hipMalloc and its kin. Tests find it with dlsym.
#pragma once

#include <cstddef>

namespace gshmem::test {

enum class OwnKind { plain, coarse, vmm, stream_ordered, managed };

struct ImportCounts {
  size_t made;  // of the application's memory, by this process
  size_t open;
};

struct TestRuntime {
  // On the current GPU. A freed address is reused by the next allocation of that size.
  void* (*allocate)(size_t bytes, OwnKind kind);
  void (*free)(void* allocation);
  void (*make_current)(int device);
  ImportCounts (*import_counts)();
  void (*pin)(void* pages, size_t bytes);
  void (*unpin)(void* pages);
};

}  // namespace gshmem::test

extern "C" __attribute__((visibility("default"))) const gshmem::test::TestRuntime*
gshmem_test_runtime();
