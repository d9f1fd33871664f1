// Stand-ins for arrays that a plan's exchanger cannot touch: GPU memory for the CPU, and pageable
// memory for kernels. A shadow is a packed copy, in pinned memory, of the cells that an exchange
// needs.
#pragma once

#include "halo/fields.hpp"

namespace gshmem::impl::halo {

class Shadows {
 public:
  Shadows(const Pattern& pattern, GpuTransport& gpu, bool for_kernels);

  // Forgets those of the last exchange.
  void clear() {
    results_.clear();
    used_ = 0;
  }
  // Puts a shadow in the place of one of the field's arrays.
  void replace(HaloField& field, HaloSide side, bool reduces);
  // Copies what the exchange has written back to the arrays.
  void write_back() const;

  // For the CPU: the links' cells in the shadows.
  [[nodiscard]] std::span<const Link> links() const { return links_; }

 private:
  using Memory = std::shared_ptr<char>;
  struct List {
    std::vector<uint64_t> indices;
    Memory on_gpu;
  };
  struct Shadow {
    char* array;
    char* copy;
    size_t cell_bytes;
    const List* cells;
  };

  [[nodiscard]] List list_of(std::vector<uint64_t> indices) const;
  char* take(size_t bytes);
  void move(const Shadow& shadow, bool to_array) const;

  GpuTransport& gpu_;
  bool for_kernels_;
  List targets_;
  List sent_;  // kernels send from a shadow in the order of the messages
  List ghosts_;
  std::vector<Link> links_;
  std::vector<Shadow> results_;

  // Only the last is in use. Freeing one would wait for every kernel, even one that waits for us.
  std::vector<Memory> buffers_;
  size_t capacity_ = 0;
  size_t used_ = 0;
};

}  // namespace gshmem::impl::halo
