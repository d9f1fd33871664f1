// A range of addresses that nothing else will get. It costs no memory.
#pragma once

#include <sys/mman.h>

#include <memory>

#include "support/error.hpp"

namespace gshmem::impl {

class Reservation {
 public:
  Reservation() = default;
  explicit Reservation(size_t bytes, void* hint = nullptr) {
    void* start = mmap(hint, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) fail_errno("cannot reserve address space (see ulimit -v)");
    start_ = {static_cast<char*>(start), Unmap{bytes}};
  }

  [[nodiscard]] char* start() const { return start_.get(); }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(char* start) const { munmap(start, bytes); }
  };

  std::unique_ptr<char, Unmap> start_{nullptr, Unmap{0}};
};

}  // namespace gshmem::impl
