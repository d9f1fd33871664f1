// What each GPU of this process can address. An access to anything else is a fault.
#pragma once

#include <atomic>
#include <bitset>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "buffer.hpp"
#include "machine.hpp"

namespace gshmem::mock {

using GpuSet = std::bitset<max_gpus>;
inline constexpr int the_host = -1;

struct Mapping {
  uint64_t start = 0;
  uint64_t bytes = 0;
  // Where the pages are in this process. It differs from `start` for pinned memory without SVM.
  uint64_t pages = 0;
  int owner = the_host;      // or a GPU
  bool is_coherent = false;  // fine-grained or uncached, and not coarse-grained
  GpuSet gpus{};

  [[nodiscard]] bool holds(uint64_t address, uint64_t count) const {
    return address - start < bytes && count <= bytes - (address - start);
  }
  [[nodiscard]] char* at(uint64_t address) const {
    return reinterpret_cast<char*>(pages + (address - start));
  }
};

// GPUs are threads of the process, so all that they map is mapped in the process too. A protection
// key keeps other threads out of what the CPU has not mapped, on processors that have such keys.
class PageTable {
 public:
  static PageTable& of_process();

  // Makes the calling thread one of a GPU.
  void admit_thread() const;

  void map_buffer(int gpu, const Buffer& buffer, uint64_t offset, uint64_t start, uint64_t bytes);
  void map_host_pages(int gpu, uint64_t pages, uint64_t start, uint64_t bytes, bool is_coherent);
  void unmap(GpuSet gpus, uint64_t start);
  // The runtime has mapped the buffer at this address for the CPU, or will no longer use it.
  void set_cpu_access(uint64_t start, bool has_access);

  // The program has mapped these pages a second time, perhaps at their address for GPUs.
  void note_alias(uint64_t pages, uint64_t alias);

  // Shared virtual memory. As in the driver, a range keeps its access after it is unregistered.
  void set_svm_access(int gpu, uint64_t start, uint64_t bytes, bool has_access);
  void set_svm_coherence(uint64_t start, uint64_t bytes, bool is_coherent);

  // With XNACK a GPU retries a fault, and so reaches all of the host's memory.
  std::atomic<bool> retries_faults = false;

  [[nodiscard]] Mapping find(int gpu, uint64_t address);
  // For a range, which may span mappings.
  [[nodiscard]] char* translate(int gpu, uint64_t address, uint64_t bytes);
  // It rises whenever a mapping that find() gave may have changed.
  [[nodiscard]] uint64_t generation() const { return generation_; }

 private:
  using Mappings = std::map<uint64_t, Mapping>;

  PageTable();
  void add(int gpu, const Mapping& mapping, int file, uint64_t offset);
  template <class Change>
  void change_svm(uint64_t start, uint64_t bytes, Change change);

  const int protection_key_;
  std::mutex mutex_;
  Mappings buffers_;
  Mappings svm_;  // covers all addresses
  std::set<uint64_t> with_cpu_access_;
  std::atomic<uint64_t> generation_ = 0;
};

template <class T>
T& gpu_object(int gpu, uint64_t address) {
  return *reinterpret_cast<T*>(PageTable::of_process().translate(gpu, address, sizeof(T)));
}

// As a GPU copies: it tears no aligned word.
void copy_words(char* dest, const char* source, uint64_t bytes);
void gpu_copy(int gpu, uint64_t dest, uint64_t source, uint64_t bytes);
void gpu_fill(int gpu, uint64_t dest, uint64_t bytes, const void* pattern, uint64_t pattern_bytes);

}  // namespace gshmem::mock
