// The test driver's memory, and what it knows of each range. Like a real runtime's, this is
// process-wide.
#pragma once

#include <cstdlib>
#include <map>
#include <mutex>

#include "driver/application.hpp"
#include "gpu/driver.hpp"

namespace gshmem::test {

inline bool lacks_svm() { return std::getenv("GSHMEM_TEST_NO_SVM") != nullptr; }

class Memory {
 public:
  static constexpr size_t card_bytes = size_t{16} << 30;

  static Memory& of_process();
  // GSHMEM_TEST_LARGEST_MIB limits the size, as other users of a GPU would.
  static int make_file(size_t bytes);
  // New GPU memory is not zero.
  static void spoil(void* start, size_t bytes);

  // "GPU" memory is a memfd, which other processes open through /proc. `own` is the kind of an
  // allocation of the application's.
  void* allocate(size_t bytes, int gpu, std::optional<OwnKind> own = {});
  impl::IpcHandle export_memory(void* allocation);
  static int gpu_of(const impl::IpcHandle& handle);
  // With the application's memory it is as strict as Sharing allows. A `broken` mapping is not
  // connected to the exporter's memory.
  void* import_memory(const impl::IpcHandle& handle, int for_gpu, bool broken);
  void unmap(void* allocation);

  impl::GpuAllocation inspect(const void* address);
  ImportCounts import_counts();

  // Returns the address for kernels. With `elsewhere` that is a second mapping of the pages.
  void* pin(void* pages, size_t bytes, bool elsewhere);
  void note_mapped(void* start, size_t bytes, int gpu);
  // Either of those.
  void forget(void* start);

  impl::MemoryKind kind_of(const void* address);
  void* pinned_address(const void* address);
  // Whether it is the host's address of memory for which kernels have another.
  bool is_hosts_alias(const void* address);
  // As a real runtime does, refuses a copy that runs over the end of a range that it knows.
  void check_copy(const void* address, size_t bytes);

 private:
  struct Export {
    pid_t pid;
    int fd;
    ino_t file;
    uintptr_t base;
    size_t bytes;
    int gpu;
    bool own;
  };
  struct Range {
    size_t bytes;
    impl::MemoryKind kind;
    int fd;
    int gpu = 0;
    uint64_t id = 0;
    std::optional<OwnKind> own = {};
    std::optional<Export> source = {};  // of an import
    int for_gpu = 0;
    char* for_kernels = nullptr;  // of pinned memory
  };
  using Ranges = std::map<uintptr_t, Range>;

  void* map(Range range, int sharing);
  void refuse_overlap(const Export& exported, int for_gpu);
  Ranges::iterator find(const void* address);

  std::mutex mutex_;
  Ranges ranges_;
  std::multimap<size_t, void*> freed_;  // the application's addresses, by size
  uint64_t last_id_ = 0;
  ImportCounts imports_{};
};

}  // namespace gshmem::test
