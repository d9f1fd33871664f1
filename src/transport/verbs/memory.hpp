// Memory that the NIC may touch.
#pragma once

#include "transport/verbs/port.hpp"

namespace gshmem::impl::verbs {

class MemoryRegion final : public Registration {
 public:
  // Null for memory of a kind that the device cannot take.
  static std::unique_ptr<MemoryRegion> open(const Port& port, const MemoryToRegister& memory);

  MemoryRegion(Owned<ibv_mr> region, const MemoryToRegister& memory)
      : region_(std::move(region)),
        address_(reinterpret_cast<uintptr_t>(memory.address)),
        on_gpu_(memory.on_gpu) {}

  [[nodiscard]] RemoteMemory remote() const override { return {address_, region_->rkey}; }
  [[nodiscard]] uint32_t local_key() const override { return region_->lkey; }
  [[nodiscard]] bool on_gpu() const { return on_gpu_; }

 private:
  Owned<ibv_mr> region_;
  uint64_t address_;
  bool on_gpu_;
};

// Equal buffers for the wire's own use, which no peer can address.
class Buffers {
 public:
  Buffers(const Port& port, size_t count, uint32_t bytes_each);

  std::byte* operator[](size_t index) const { return pages_.get() + index * bytes_each_; }
  [[nodiscard]] ibv_sge sge(size_t index) const { return sge(index, bytes_each_); }
  [[nodiscard]] ibv_sge sge(size_t index, size_t bytes) const {
    return {reinterpret_cast<uintptr_t>((*this)[index]), static_cast<uint32_t>(bytes),
            region_->lkey};
  }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(std::byte* pages) const;
  };

  uint32_t bytes_each_;
  std::unique_ptr<std::byte, Unmap> pages_;
  Owned<ibv_mr> region_;
};

}  // namespace gshmem::impl::verbs
