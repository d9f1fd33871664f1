#include "memory/backing.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace gshmem::impl {
namespace {

class HostBacking : public Backing {
 public:
  explicit HostBacking(std::unique_ptr<SharedMemory> memory) : memory_(std::move(memory)) {}

  [[nodiscard]] size_t granule() const override { return huge_page / 8; }
  [[nodiscard]] std::string limit() const override {
    return "the node's memory, or ulimit -v, allows no more";
  }

  void commit(Range chunk, Peers& peers) override {
    // All PEs check the free memory before any commits, or a share would be counted twice.
    peers.agree(attempt([&] { memory_->check_room(chunk.bytes); }));
    agree_or_release(chunk, peers, attempt([&] {
                       ends_.insert(chunk.end());
                       memory_->set_accessible(*ends_.rbegin());
                       memory_->commit(chunk);
                       memory_->include_in_dumps(chunk, true);
                     }));
  }

  void release(Range chunk) noexcept override {
    memory_->include_in_dumps(chunk, false);
    memory_->release(chunk);
    ends_.erase(chunk.end());
    attempt([&] { memory_->set_accessible(ends_.empty() ? 0 : *ends_.rbegin()); });
  }

  [[nodiscard]] size_t resident_bytes() const override { return memory_->resident_bytes(); }
  void discard(Range unused) noexcept override { memory_->release(unused); }
  void restore(Range range) override {
    // A look at the free memory costs more than many small blocks.
    if ((unchecked_ += range.bytes) >= huge_page) memory_->check_room(std::exchange(unchecked_, 0));
    memory_->commit(range);
  }

 protected:
  void agree_or_release(Range chunk, Peers& peers, const Outcome& mine) {
    try {
      peers.agree(mine);
    } catch (const std::exception&) {
      release(chunk);
      throw;
    }
  }

 private:
  std::unique_ptr<SharedMemory> memory_;
  size_t unchecked_ = 0;
  std::set<size_t> ends_;  // of the chunks
};

// Each PE registers every copy that it maps with the GPU runtime.
class PinnedBacking final : public HostBacking {
 public:
  PinnedBacking(std::unique_ptr<SharedMemory> memory, const Region& region, Device& device)
      : HostBacking(std::move(memory)), region_(region), device_(device) {}
  PinnedBacking(const PinnedBacking&) = delete;
  PinnedBacking& operator=(const PinnedBacking&) = delete;
  ~PinnedBacking() override {
    for (const auto& [chunk, pages] : pinned_) device_.unpin(pages);
  }

  void commit(Range chunk, Peers& peers) override {
    HostBacking::commit(chunk, peers);
    agree_or_release(chunk, peers, attempt([&] { pin(chunk); }));
  }

  void release(Range chunk) noexcept override {
    while (auto entry = pinned_.extract(chunk.offset)) device_.unpin(entry.mapped());
    HostBacking::release(chunk);
  }

 private:
  void pin(Range chunk) {
    for (char* base : region_.peers) {
      if (base == nullptr) continue;
      char* pages = base + chunk.offset;
      const void* for_kernels = device_.pin(pages, chunk.bytes);
      pinned_.emplace(chunk.offset, pages);
      if (for_kernels != pages) {
        fail(GSHMEM_ERR_UNSUPPORTED, "this GPU cannot use the host's addresses of pinned memory");
      }
    }
  }

  const Region& region_;
  Device& device_;
  std::multimap<size_t, char*> pinned_;
};

// Where the runtime chooses the kernels' address of each pinned range, chunks would not be adjacent
// for them. So each copy is one range, which the CPU uses at the kernels' address too.
class FixedPinnedBacking final : public FixedBacking {
 public:
  FixedPinnedBacking(std::unique_ptr<SharedMemory> memory, size_t capacity, Device& device)
      : FixedBacking(capacity), memory_(std::move(memory)), device_(device) {}
  FixedPinnedBacking(const FixedPinnedBacking&) = delete;
  FixedPinnedBacking& operator=(const FixedPinnedBacking&) = delete;
  ~FixedPinnedBacking() override {
    for (char* pages : pinned_) device_.unpin(pages);
  }

  // Collective. Gives the address to use for each of the copies.
  std::vector<char*> commit_and_pin(std::vector<char*> copies, Peers& peers) {
    const Range all{0, granule()};
    peers.agree(attempt([&] { memory_->check_room(all.bytes); }));
    peers.agree(attempt([&] {
      memory_->set_accessible(all.bytes);
      memory_->commit(all);
      memory_->include_in_dumps(all, true);
    }));
    peers.agree(attempt([&] {
      pinned_.reserve(copies.size());
      for (char*& copy : copies) {
        if (copy == nullptr) continue;
        void* for_both = device_.pin_for_both(copy, all.bytes);
        pinned_.push_back(std::exchange(copy, static_cast<char*>(for_both)));
      }
    }));
    return copies;
  }

 private:
  std::unique_ptr<SharedMemory> memory_;
  Device& device_;
  std::vector<char*> pinned_;
};

std::unique_ptr<SharedMemory> share_for_pinning(Region& region, const HeapPlan& plan,
                                                size_t capacity, NodeLink& link, Peers& peers) {
  std::unique_ptr<SharedMemory> memory;
  peers.agree(attempt([&] {
    memory = std::make_unique<SharedMemory>("gshmem-pinned", capacity, link.local_pes().size());
  }));
  peers.agree(attempt([&] { memory->share(link, plan.mapped_pes, peers.my_pe(), region); }));
  return memory;
}

}  // namespace

std::unique_ptr<Backing> make_host_backing(std::unique_ptr<SharedMemory> memory) {
  return std::make_unique<HostBacking>(std::move(memory));
}

std::unique_ptr<Backing> open_fixed_backing(
    const HeapPlan& plan, size_t usual, size_t most, const char* name,
    const std::function<std::unique_ptr<Backing>(size_t capacity)>& open) {
  constexpr size_t beyond_any_memory = size_t{1} << 50;
  constexpr size_t requests = 4;
  const size_t least = std::min(plan.cap != 0 ? plan.cap : plan.first_request, beyond_any_memory);
  size_t size = plan.cap != 0 ? least : std::min(std::max(usual, requests * least), most);
  for (;; size /= 2) {
    try {
      return open(detail::round_up(std::max(size, least), huge_page));
    } catch (const Error& error) {
      if (error.status() != GSHMEM_ERR_NO_MEMORY) throw;
      if (size > std::max(least, huge_page)) continue;
      fail(error.status(), "cannot make the ", name,
           " heap, whose size GSHMEM_HEAP_SIZE sets: ", error.what());
    }
  }
}

std::unique_ptr<Backing> open_pinned_backing(Region& region, const HeapPlan& plan, size_t capacity,
                                             NodeLink& link, Peers& peers) {
  if (std::ranges::min(peers.allgather(plan.may_grow ? 1 : 0)) != 0) {
    return std::make_unique<PinnedBacking>(share_for_pinning(region, plan, capacity, link, peers),
                                           region, plan.device);
  }
  // All of it is resident at once, unlike the addresses that a growing heap reserves.
  constexpr size_t usual = size_t{256} << 20;
  return open_fixed_backing(plan, usual, capacity, "pinned", [&](size_t bytes) {
    if (bytes > capacity) fail(GSHMEM_ERR_NO_MEMORY, "the node has too little memory");
    Region on_host;
    auto backing = std::make_unique<FixedPinnedBacking>(
        share_for_pinning(on_host, plan, bytes, link, peers), bytes, plan.device);
    region.open(backing->commit_and_pin(on_host.peers, peers), peers.my_pe(), bytes);
    return backing;
  });
}

}  // namespace gshmem::impl
