// Symmetric memory: ranges that every PE has, each at an address of its own.
#pragma once

#include <gshmem.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "memory/interval_map.hpp"
#include "memory/range.hpp"

namespace gshmem::impl {

// A heap's id is its gshmem_space_t. Ids are the same on every PE, except those of private regions.
enum class RegionId : uint16_t { host, gpu, pinned, scratch, first_window, first_private = 50000 };

class SharedPages;

// One thread sets a region up and changes its extent, while any may look addresses up in it.
struct Region {
  // The caller's own copy.
  std::atomic<char*> base = nullptr;
  // The end of a heap's highest block. The other members are set before it first rises above 0.
  std::atomic<size_t> extent = 0;
  size_t capacity = 0;
  // By PE of the job: where this process has mapped that PE's copy. Null if only the network
  // reaches it.
  std::vector<char*> peers;
  int own_pe = 0;
  RegionId id{};
  gshmem_space_t space = GSHMEM_SPACE_HOST;

  // Of a private region, by PE of the job: the id of that PE's counterpart.
  std::vector<RegionId> ids;

  // The rest is for windows, whose capacity is the largest of their sizes.
  std::vector<size_t> sizes;  // by PE of the job
  char* beyond = nullptr;     // stands in for `base` at offsets that the caller's own copy lacks
  size_t alignment = 16;      // of every copy, up to 16
  bool coherent = true;       // whether a running kernel sees what others write
  // By PE of the job: the part of its copy that the PEs of its node map. Their `peers` are valid
  // only there, and they reach the ragged ends through the owner. Empty if no copy has such ends.
  std::vector<Range> shared;
  const SharedPages* pages = nullptr;  // of the caller's own copy, if it is host memory

  void open(std::vector<char*> mappings, int my_pe, size_t bytes) {
    peers = std::move(mappings);
    capacity = bytes;
    own_pe = my_pe;
    base = peers[my_pe];
  }

  [[nodiscard]] bool is_window() const { return id >= RegionId::first_window && !is_private(); }
  // Whether the application is known to have freed these bytes of its window. It asks the kernel.
  [[nodiscard]] bool was_freed(Range range) const;
  [[nodiscard]] bool is_ragged() const { return !shared.empty(); }
  [[nodiscard]] bool is_private() const { return id >= RegionId::first_private; }
  [[nodiscard]] bool is_librarys() const { return id == RegionId::scratch || is_private(); }
  [[nodiscard]] RegionId id_on(int pe) const { return is_private() ? ids[pe] : id; }
  // Whether collectives can work on it in place, as on a heap.
  [[nodiscard]] bool is_plain() const { return coherent && alignment == 16 && !is_ragged(); }
};

// A symmetric address in terms that hold on every PE.
struct Location {
  const Region* region;
  size_t offset;

  [[nodiscard]] bool on_gpu() const { return region->space == GSHMEM_SPACE_GPU; }
  [[nodiscard]] Location plus(size_t bytes) const { return {region, offset + bytes}; }

  // The caller's symmetric address of it.
  [[nodiscard]] char* address() const {
    const bool lacking = region->beyond != nullptr && offset >= region->extent;
    return (lacking ? region->beyond : region->base.load(std::memory_order_relaxed)) + offset;
  }
  [[nodiscard]] char* address(int pe) const { return region->peers[pe] + offset; }

  // How many bytes follow in the copy of a PE of the job, or of `Regions::here`.
  [[nodiscard]] size_t room_on(int pe) const {
    const size_t end = pe >= 0 && region->is_window() ? region->sizes[pe] : region->extent.load();
    return end > offset ? end - offset : 0;
  }
};

class Regions {
 public:
  // In place of a PE: the caller.
  static constexpr int here = -1;

  Regions();

  // Not for windows.
  Region& operator[](RegionId id) { return regions_[static_cast<size_t>(id)]; }
  const Region& operator[](RegionId id) const { return regions_[static_cast<size_t>(id)]; }
  // Null if there is none.
  [[nodiscard]] const Region* with_id(RegionId id) const;

  // One thread at a time calls these.
  void add_window(const Region& window);
  void remove_window(const Region& window) noexcept;
  [[nodiscard]] RegionId unused_id() const { return window_ids_.unused(); }
  // Whether any of the bytes lies in a heap's reserved range or in a window.
  [[nodiscard]] bool overlaps(const void* address, size_t bytes) const;

  // Memory of the library's own that a PE adds and removes by itself, from any thread. It is found
  // by the id that it gets here, and never by an address. Its base, extent and space are set.
  void add_private(Region& region);
  void remove_private(const Region& region) noexcept;

  // A chunk is the unit of NIC registration: a heap's unit of commitment, a GPU window, or a slice
  // of a host window, which may be a vast array of which little is used.
  void add_chunk(RegionId heap, Range chunk);
  void remove_chunk(RegionId heap, Range chunk) noexcept;
  [[nodiscard]] std::optional<Range> chunk_at(Location location) const;
  // Called to deregister a chunk or a region that was removed, before its memory is freed.
  using Watcher = std::function<void(RegionId, Range)>;
  void watch(Watcher watcher);

  // Empty unless all the bytes, of which there is at least one, lie in the heap.
  [[nodiscard]] std::optional<Location> find_in(RegionId heap, const void* address,
                                                size_t bytes) const {
    const Region& region = (*this)[heap];
    const size_t extent = region.extent.load(std::memory_order_acquire);
    const size_t offset = reinterpret_cast<uintptr_t>(address) -
                          reinterpret_cast<uintptr_t>(region.base.load(std::memory_order_relaxed));
    if (offset >= extent || bytes > extent - offset) return std::nullopt;
    return Location{&region, offset};
  }

  [[nodiscard]] std::optional<Location> find_in_windows(const void* address) const {
    const auto [window, offset] = by_address_.find(reinterpret_cast<uintptr_t>(address));
    return window != nullptr ? std::optional(Location{window, offset}) : std::nullopt;
  }

  // Looks in the heaps and the windows.
  [[nodiscard]] std::optional<Location> find(const void* address) const {
    if (const auto location = find_in_heaps(address, 1)) return location;
    return find_in_windows(address);
  }

  // Fails with a message about the argument `name` unless `pe` of the job has all the bytes.
  [[nodiscard]] Location locate(const void* address, size_t bytes, int pe, const char* name) const {
    if (const auto location = find_in_heaps(address, bytes)) [[likely]] {
      return *location;
    }
    const auto location = find_in_windows(address);
    if (!location || bytes > location->room_on(pe)) [[unlikely]] {
      refuse(address, bytes, pe, name);
    }
    return *location;
  }

 private:
  // The ids of one kind of region. Equal calls give equal ids.
  struct Ids {
    RegionId first;
    size_t most;
    const char* what;
    size_t ever_used = 0;
    std::vector<RegionId> returned{};

    [[nodiscard]] RegionId unused() const;
  };

  void add_id(Ids& ids, const Region& region);
  void remove_id(Ids& ids, const Region& region) noexcept;
  void tell_watcher(RegionId id, Range range) const noexcept;

  [[nodiscard]] std::optional<Location> find_in_heaps(const void* address, size_t bytes) const {
    for (const RegionId id : {RegionId::host, RegionId::gpu, RegionId::pinned}) {
      if (const auto location = find_in(id, address, bytes)) return location;
    }
    return std::nullopt;
  }

  [[noreturn]] __attribute__((cold)) void refuse(const void* address, size_t bytes, int pe,
                                                 const char* name) const;

  std::array<Region, static_cast<size_t>(RegionId::first_window)> regions_;
  IntervalMap<Region> by_address_;
  IntervalMap<Region> by_id_;

  mutable std::mutex mutex_;  // for changes of `by_id_`, and for the rest
  Ids window_ids_{RegionId::first_window, 49000, " windows"};
  Ids private_ids_{RegionId::first_private, 15000, " areas for teams that span nodes"};
  std::map<std::pair<RegionId, size_t>, size_t> chunks_;
  Watcher watcher_;
};

}  // namespace gshmem::impl
