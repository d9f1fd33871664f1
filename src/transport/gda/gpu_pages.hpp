// The GPU and pinned memory of the gda network, and the NIC's pages that it maps for kernels.
#pragma once

#include <unistd.h>

#include <map>
#include <vector>

#include "gpu/driver.hpp"

namespace gshmem::impl::gda {

// All of it lasts as long as this object.
class GpuPages {
 public:
  explicit GpuPages(Device& device) : device_(device) {}
  GpuPages(const GpuPages&) = delete;
  GpuPages& operator=(const GpuPages&) = delete;
  ~GpuPages() {
    for (const auto& [pages, for_kernels] : mapped_) {
      if (for_kernels != nullptr) device_.unpin(pages);
    }
    for (void* block : pinned_) device_.free_pinned(block);
    for (void* block : on_gpu_) device_.free(block);
  }

  char* allocate(size_t bytes) {
    on_gpu_.reserve(on_gpu_.size() + 1);
    return static_cast<char*>(on_gpu_.emplace_back(device_.allocate(bytes)));
  }

  char* allocate_pinned(size_t bytes) {
    pinned_.reserve(pinned_.size() + 1);
    return static_cast<char*>(pinned_.emplace_back(device_.allocate_pinned(bytes)));
  }

  // The kernels' address of host memory. Ranges that share a page must each lie within it.
  template <class T>
  T* map(T* start, size_t bytes = sizeof(T)) {
    return map_with(start, bytes, [&](char* pages, size_t all) { return device_.pin(pages, all); });
  }

  // The same for a device's register. Null if the GPU cannot reach it.
  char* map_register(char* start) {
    return map_with(start, 1,
                    [&](char* pages, size_t all) { return device_.map_registers(pages, all); });
  }

 private:
  template <class T, class Map>
  T* map_with(T* start, size_t bytes, Map map_pages) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t skew = detail::address_of(start) % page;
    char* const pages = reinterpret_cast<char*>(detail::address_of(start) - skew);
    const auto [entry, is_new] = mapped_.try_emplace(pages);
    if (is_new) entry->second = map_pages(pages, detail::round_up(skew + bytes, page));
    if (entry->second == nullptr) return nullptr;
    return reinterpret_cast<T*>(detail::advance(entry->second, skew));
  }

  Device& device_;
  std::map<char*, void*> mapped_;
  std::vector<void*> pinned_;
  std::vector<void*> on_gpu_;
};

}  // namespace gshmem::impl::gda
