// The two forms of the GPU heap: chunks mapped into reserved addresses, or one allocation.
#include <algorithm>
#include <map>

#include "memory/backing.hpp"
#include "memory/gpu_memory.hpp"

namespace gshmem::impl {
namespace {

class GrowingBacking final : public Backing {
 public:
  GrowingBacking(VirtualMemory& memory, NodeLink& link, const Region& region, size_t capacity,
                 size_t granule, size_t copies)
      : memory_(memory),
        link_(link),
        region_(region),
        granule_(granule),
        reserved_(capacity * copies),
        start_(memory.reserve(reserved_, granule)) {}
  GrowingBacking(const GrowingBacking&) = delete;
  GrowingBacking& operator=(const GrowingBacking&) = delete;
  ~GrowingBacking() override {
    for (const auto& [chunk, mapping] : mappings_) memory_.unmap(mapping.start, mapping.bytes);
    memory_.unreserve(start_, reserved_);
  }

  [[nodiscard]] char* start() const { return start_; }
  [[nodiscard]] size_t granule() const override { return granule_; }
  [[nodiscard]] std::string limit() const override { return "the GPU's memory allows no more"; }

  void commit(Range chunk, Peers& peers) override {
    // A chunk that was just released is free only once every PE has unmapped it.
    peers.agree(Outcome{});
    try {
      Descriptor mine;
      peers.agree(attempt([&] {
        mine = memory_.create(region_.base + chunk.offset, chunk.bytes);
        mappings_.emplace(chunk.offset, Mapping{region_.base + chunk.offset, chunk.bytes});
      }));
      const auto map = [&](int pe, Descriptor theirs) {
        if (pe == peers.my_pe() || region_.peers[pe] == nullptr) return;
        memory_.map(region_.peers[pe] + chunk.offset, chunk.bytes, theirs.get());
        mappings_.emplace(chunk.offset, Mapping{region_.peers[pe] + chunk.offset, chunk.bytes});
      };
      peers.agree(attempt([&] { link_.share_descriptor(mine.get(), map); }));
    } catch (const std::exception&) {
      release(chunk);
      throw;
    }
  }

  void release(Range chunk) noexcept override {
    while (auto entry = mappings_.extract(chunk.offset)) {
      memory_.unmap(entry.mapped().start, entry.mapped().bytes);
    }
  }

 private:
  struct Mapping {
    char* start;
    size_t bytes;
  };

  VirtualMemory& memory_;
  NodeLink& link_;
  const Region& region_;
  size_t granule_;
  size_t reserved_;
  char* start_;
  std::multimap<size_t, Mapping> mappings_;  // by chunk
};

class FixedGpuBacking final : public FixedBacking {
 public:
  FixedGpuBacking(const HeapPlan& plan, size_t capacity)
      : FixedBacking(capacity),
        memory(plan.device, capacity, huge_page, plan.mapped_pes.size() > 1) {}

  void detach() noexcept override { memory.close_imports(); }

  SharedGpuMemory memory;
};

// What a PE tells the others of its GPU.
struct Limits {
  size_t gpu;
  MemoryUse memory;
  size_t granule;  // 0 unless its heap can grow
};

// Null on every PE unless all have virtual memory management.
std::unique_ptr<Backing> open_growing(Region& region, const HeapPlan& plan,
                                      const std::vector<Limits>& all, NodeLink& link,
                                      Peers& peers) {
  if (std::ranges::min(all, {}, &Limits::granule).granule == 0) return nullptr;
  VirtualMemory* memory = plan.device.virtual_memory();
  const auto total_of = [](const Limits& limits) { return limits.memory.total; };
  const size_t total = total_of(std::ranges::min(all, {}, total_of));
  const size_t granule = std::max(std::ranges::max(all, {}, &Limits::granule).granule, huge_page);
  // Twice the memory, since freed blocks leave gaps.
  const size_t capacity = detail::round_up(2 * total, granule);

  std::unique_ptr<GrowingBacking> backing;
  const Outcome reserved = attempt([&] {
    backing = std::make_unique<GrowingBacking>(*memory, link, region, capacity, granule,
                                               plan.mapped_pes.size());
  });
  if (std::ranges::max(peers.allgather(reserved ? 1 : 0)) != 0) return nullptr;
  std::vector<char*> mappings(peers.n_pes());
  for (size_t slot = 0; const int pe : plan.mapped_pes) {
    mappings[pe] = backing->start() + capacity * slot++;
  }
  region.open(std::move(mappings), peers.my_pe(), capacity);
  return backing;
}

std::unique_ptr<Backing> open_fixed(Region& region, const HeapPlan& plan, size_t capacity,
                                    Peers& peers) {
  std::unique_ptr<FixedGpuBacking> backing;
  peers.agree(attempt([&] { backing = std::make_unique<FixedGpuBacking>(plan, capacity); }));
  const auto exports = peers.allgather(backing->memory.exported());
  std::vector<char*> mappings(peers.n_pes());
  peers.agree(attempt([&] {
    for (const int pe : plan.mapped_pes) mappings[pe] = backing->memory.import(exports[pe]);
  }));
  region.open(std::move(mappings), peers.my_pe(), capacity);
  return backing;
}

// Collective. The least that any PE has of its GPU, which it may share with others.
MemoryUse least_share(const std::vector<Limits>& all, const NodeLink& link, Peers& peers) {
  const Limits& mine = all[peers.my_pe()];
  const size_t sharers =
      std::ranges::count(link.local_pes(), mine.gpu, [&](int pe) { return all[pe].gpu; });
  const std::vector<MemoryUse> shares =
      peers.allgather(MemoryUse{mine.memory.available / sharers, mine.memory.total / sharers});
  return {std::ranges::min(shares, {}, &MemoryUse::available).available,
          std::ranges::min(shares, {}, &MemoryUse::total).total};
}

}  // namespace

std::unique_ptr<Backing> open_gpu_backing(Region& region, const HeapPlan& plan, size_t gpu,
                                          NodeLink& link, Peers& peers) {
  Limits mine{gpu, {}, 0};
  peers.agree(attempt([&] {
    mine.memory = plan.device.memory_use();
    const VirtualMemory* memory = plan.may_grow ? plan.device.virtual_memory() : nullptr;
    if (memory != nullptr) mine.granule = memory->granule();
  }));
  const std::vector<Limits> all = peers.allgather(mine);
  if (auto growing = open_growing(region, plan, all, link, peers)) return growing;

  // Most of the GPU stays the application's, unless the first request shows another need.
  constexpr size_t gib = size_t{1} << 30;
  const MemoryUse share = least_share(all, link, peers);
  const size_t ample = std::max(gib, std::min(plan.first_request, share.total) + gib / 2);
  return open_fixed_backing(
      plan, std::max(ample, share.total / 8), std::max(ample, share.available / 4 * 3), "GPU",
      [&](size_t capacity) { return open_fixed(region, plan, capacity, peers); });
}

}  // namespace gshmem::impl
