#include "memory/backing.hpp"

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

}  // namespace

std::unique_ptr<Backing> make_host_backing(std::unique_ptr<SharedMemory> memory) {
  return std::make_unique<HostBacking>(std::move(memory));
}

std::unique_ptr<Backing> open_pinned_backing(Region& region, size_t capacity, Device& device,
                                             NodeLink& link, const std::vector<int>& mapped_pes,
                                             Peers& peers) {
  std::unique_ptr<SharedMemory> memory;
  peers.agree(attempt([&] {
    memory = std::make_unique<SharedMemory>("gshmem-pinned", capacity, link.local_pes().size());
  }));
  peers.agree(attempt([&] { memory->share(link, mapped_pes, peers.my_pe(), region); }));
  return std::make_unique<PinnedBacking>(std::move(memory), region, device);
}

}  // namespace gshmem::impl
