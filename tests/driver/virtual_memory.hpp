// Virtual memory management for the test driver: memfds, mapped over reserved addresses.
#pragma once

#include <sys/mman.h>

#include <cstdlib>

#include "driver/memory.hpp"
#include "gpu/driver.hpp"
#include "support/error.hpp"

namespace gshmem::test {

class TestVirtualMemory final : public impl::VirtualMemory {
 public:
  explicit TestVirtualMemory(int gpu) : gpu_(gpu) {}

  [[nodiscard]] size_t granule() const override { return size_t{2} << 20; }

  char* reserve(size_t bytes, size_t alignment) override {
    auto* start = static_cast<char*>(mmap(nullptr, bytes + alignment, PROT_NONE, unbacked, -1, 0));
    if (start == MAP_FAILED) impl::fail_errno("cannot reserve GPU addresses");
    const size_t skew = (0 - detail::address_of(start)) % alignment;
    if (skew != 0) munmap(start, skew);
    munmap(start + skew + bytes, alignment - skew);
    return start + skew;
  }
  void unreserve(char* start, size_t bytes) noexcept override { munmap(start, bytes); }

  impl::Descriptor create(char* start, size_t bytes) override {
    impl::Descriptor file(Memory::make_file(bytes));
    map(start, bytes, file.get());
    Memory::spoil(start, bytes);
    return file;
  }

  void map(char* start, size_t bytes, int descriptor) override {
    if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) ==
        MAP_FAILED) {
      impl::fail_errno("cannot map GPU memory");
    }
    Memory::of_process().note_mapped(start, bytes, gpu_);
  }

  void unmap(char* start, size_t bytes) noexcept override {
    Memory::of_process().forget(start);
    if (mmap(start, bytes, PROT_NONE, unbacked | MAP_FIXED, -1, 0) == MAP_FAILED) std::abort();
  }

 private:
  static constexpr int unbacked = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

  int gpu_;
};

}  // namespace gshmem::test
