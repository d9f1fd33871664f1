// Makes the application's own host memory shareable where it is. The pages that lie wholly inside a
// buffer move onto a memfd, at the same addresses, and the child of a fork gets a private copy of
// them. No other byte is touched.
#pragma once

#include <memory>
#include <vector>

#include "memory/pages/mappings.hpp"

namespace gshmem::impl {

struct Claim;

class SharedPages {
 public:
  // What a peer can map.
  struct Export {
    Range part;              // of the buffer; it is whole pages, and may be empty
    size_t file_offset = 0;  // of that part
  };

  // No thread may write to the buffer during either of these. Buffers of different jobs may
  // overlap. Fails with the cause and changes nothing.
  SharedPages(void* buffer, size_t bytes);
  // The pages become private again and keep their contents, wherever mremap has taken them. Other
  // memory that has come to lie at their addresses is left as it is.
  ~SharedPages();
  SharedPages(const SharedPages&) = delete;
  SharedPages& operator=(const SharedPages&) = delete;

  // Negative if the exported part is empty.
  [[nodiscard]] int descriptor() const;
  [[nodiscard]] const Export& exported() const { return export_; }

  // False if the first or the last of these bytes is known to have been unmapped, as free and
  // realloc do with a large block. Thread-safe.
  [[nodiscard]] bool still_has(Range range) const;

 private:
  void release() noexcept;

  Span buffer_;
  std::vector<std::shared_ptr<Claim>> claims_;
  const Claim* exported_claim_ = nullptr;
  Export export_;
};

// Moves the pages for good, while the other threads pause, so those may be writing to them. A later
// SharedPages finds them in place. The first call also registers the handlers for fork.
void share_static_data(void* start, size_t bytes);

// A peer's SharedPages in this process.
class MappedPages {
 public:
  // Does not keep the descriptor.
  MappedPages(int descriptor, const SharedPages::Export& exported);
  MappedPages(const MappedPages&) = delete;
  MappedPages& operator=(const MappedPages&) = delete;
  ~MappedPages();

  // Where the buffer would start. Only the exported part is mapped.
  [[nodiscard]] char* base() const { return reinterpret_cast<char*>(view_.start - skipped_); }

 private:
  Span view_;
  size_t skipped_;
};

}  // namespace gshmem::impl
