// Makes the application's own host memory shareable where it is, by moving its pages onto a memfd.
// Whole pages move, with whatever else lies on them. Other threads stop meanwhile
// (pages/stop_the_world.hpp) and the child of a fork gets a private copy (pages/fork.hpp). A device
// that was given the old pages, by cudaHostRegister or ibv_reg_mr, keeps those: share first, then
// register.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace gshmem::impl {

struct PageFile;

class SharedPages {
 public:
  struct Export {
    uint64_t offset = 0;  // of the buffer in the file
    uint64_t bytes = 0;
  };

  // Ranges may overlap. Fails with the cause and changes nothing.
  SharedPages(void* buffer, size_t bytes);
  SharedPages(const SharedPages&) = delete;
  SharedPages& operator=(const SharedPages&) = delete;
  // Pages that no other range needs become private again, and keep their contents.
  ~SharedPages();

  [[nodiscard]] int descriptor() const;
  [[nodiscard]] const Export& exported() const { return export_; }

 private:
  std::shared_ptr<PageFile> file_;
  Export export_;
};

// A peer's SharedPages in this process.
class MappedPages {
 public:
  // Does not keep the descriptor.
  MappedPages(int descriptor, const SharedPages::Export& exported);

  [[nodiscard]] char* address() const { return buffer_.get(); }

 private:
  struct Unmap {
    size_t bytes;
    void operator()(char* buffer) const;
  };

  std::unique_ptr<char, Unmap> buffer_;
};

}  // namespace gshmem::impl
