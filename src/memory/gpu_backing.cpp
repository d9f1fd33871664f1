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

// Its allocation is also its only chunk.
class FixedBacking final : public Backing {
 public:
  FixedBacking(Device& device, size_t capacity)
      : memory(device, capacity, huge_page), capacity_(capacity) {}

  [[nodiscard]] size_t granule() const override { return capacity_; }
  [[nodiscard]] std::string limit() const override {
    return concat("it is one allocation of ", size_text(capacity_), "; raise GSHMEM_HEAP_SIZE");
  }
  void commit(Range /*chunk*/, Peers& /*peers*/) override {}
  void release(Range /*chunk*/) noexcept override {}
  void detach() noexcept override { memory.close_imports(); }

  SharedGpuMemory memory;

 private:
  size_t capacity_;
};

// Null on every PE unless all have virtual memory management.
std::unique_ptr<Backing> open_growing(Region& region, const GpuHeapPlan& plan, NodeLink& link,
                                      Peers& peers) {
  struct Limits {
    size_t granule;
    size_t total;
  };
  VirtualMemory* memory = plan.may_grow ? plan.device.virtual_memory() : nullptr;
  const auto all = peers.allgather(
      memory != nullptr ? Limits{memory->granule(), memory->total_bytes()} : Limits{});
  const size_t total = std::ranges::min(all, {}, &Limits::total).total;
  if (memory == nullptr || total == 0) return nullptr;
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

size_t fixed_size(const GpuHeapPlan& plan) {
  constexpr size_t gib = size_t{1} << 30;
  constexpr size_t beyond_any_gpu = size_t{1} << 50;
  const size_t needed = std::min(plan.cap != 0 ? plan.cap : plan.first_request, beyond_any_gpu);
  return detail::round_up(plan.cap != 0 ? needed : std::max(gib, needed + gib / 2), huge_page);
}

std::unique_ptr<Backing> open_fixed(Region& region, const GpuHeapPlan& plan, Peers& peers) {
  const size_t capacity = fixed_size(plan);
  std::unique_ptr<FixedBacking> backing;
  Outcome allocated =
      attempt([&] { backing = std::make_unique<FixedBacking>(plan.device, capacity); });
  if (allocated) {
    allocated = Error(
        allocated->status(),
        concat("cannot make the GPU heap, whose size GSHMEM_HEAP_SIZE sets: ", allocated->what()));
  }
  peers.agree(allocated);
  const auto exports = peers.allgather(backing->memory.exported());
  std::vector<char*> mappings(peers.n_pes());
  peers.agree(attempt([&] {
    for (const int pe : plan.mapped_pes) mappings[pe] = backing->memory.import(exports[pe]);
  }));
  region.open(std::move(mappings), peers.my_pe(), capacity);
  return backing;
}

}  // namespace

std::unique_ptr<Backing> open_gpu_backing(Region& region, const GpuHeapPlan& plan, NodeLink& link,
                                          Peers& peers) {
  std::unique_ptr<Backing> growing = open_growing(region, plan, link, peers);
  return growing ? std::move(growing) : open_fixed(region, plan, peers);
}

}  // namespace gshmem::impl
