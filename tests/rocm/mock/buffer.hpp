// A buffer object: memory that the kernel driver allocates and that processes can share.
#pragma once

#include <array>
#include <cstdint>

#include "support/descriptor.hpp"

namespace gshmem::mock {

// It is a memfd, which also serves as its dma-buf. So it lasts as long as any process has a
// descriptor or a mapping of it.
class Buffer {
 public:
  // Stored behind the contents, where importers find it.
  struct Description {
    uint64_t bytes;
    int gpu;
    uint32_t flags;          // KFD_IOC_ALLOC_MEM_FLAGS_*
    uint32_t runtime_flags;  // which legacy IPC passes on
    uint32_t metadata_bytes;
    std::array<uint32_t, 64> metadata;
  };
  using ShareHandle = std::array<uint32_t, 4>;

  Buffer(int gpu, uint64_t bytes, uint32_t flags);
  static Buffer from_dma_buf(int descriptor);
  // The exporter must still have the buffer.
  static Buffer from_share_handle(const ShareHandle& handle);

  [[nodiscard]] int to_dma_buf() const;
  [[nodiscard]] ShareHandle to_share_handle() const;

  [[nodiscard]] Description description() const;
  void describe(const Description& description) const;
  [[nodiscard]] int file() const { return file_.get(); }

 private:
  explicit Buffer(impl::Descriptor file);

  impl::Descriptor file_;
};

}  // namespace gshmem::mock
