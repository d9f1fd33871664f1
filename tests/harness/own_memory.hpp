// GPU memory as an application allocates it for itself, from the test driver or from the machine's
// own runtime. That is loaded at run time, so tests need no GPU compiler.
#pragma once

#include <functional>

#include "driver/application.hpp"

namespace gshmem::test {

// On the calling thread's current GPU. Plain memory is coherent: on AMD it is fine-grained, and
// coarse memory is what hipMalloc gives. CUDA's coarse memory is plain.
class OwnMemory {
 public:
  using Kind = OwnKind;

  explicit OwnMemory(size_t bytes, Kind kind = Kind::plain);
  OwnMemory(const OwnMemory&) = delete;
  OwnMemory& operator=(const OwnMemory&) = delete;
  ~OwnMemory() { free_(); }

  // Whether this machine has the kind as one of its own.
  static bool has(Kind kind);
  // Of a real GPU.
  static size_t free_bytes();

  template <class T = unsigned char>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(start_);
  }

 private:
  void from_cuda(size_t bytes, Kind kind);
  void from_hip(size_t bytes, Kind kind);

  void* start_ = nullptr;
  std::function<void()> free_;
};

// Null unless the test driver is in use.
const TestRuntime* test_runtime();

}  // namespace gshmem::test
