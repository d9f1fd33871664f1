#include "collective/workspace.hpp"

#include "bootstrap/deadline.hpp"

namespace gshmem::impl {
namespace {

// Just short of wrapping around, so that every run shows that it does no harm.
constexpr uint64_t first_epoch = UINT64_MAX - 20;

}  // namespace

Workspace::Workspace(const Topology& topology, Scratch& scratch, const Router& router,
                     const Progress& progress)
    : TopologyView(topology),
      router_(router),
      progress_(progress),
      bytes_(card_bytes + 2 * stage_bytes + sizeof(Slot) * 2 * topology.radix * topology.levels()),
      block_(scratch, bytes_),
      scratch_(router.regions()[RegionId::scratch]),
      start_(scratch_.base + block_.offset()),
      epochs_(topology.levels(), first_epoch) {}

Target Workspace::target(const void* address, int pe) const {
  const size_t within = detail::address_of(address) - detail::address_of(start_);
  if (within < bytes_) return {{&scratch_, offsets_[pe] + within}, job_pe(pe)};
  return {router_.regions().locate(address, 1, job_pe(pe), "a buffer"), job_pe(pe)};
}

void Workspace::post(int level, const Header& header, size_t bytes, Direction direction) {
  const uint64_t epoch = ++epochs_[level];
  const int size = group_size(level);
  const int me = group_index(level);
  const auto within = static_cast<size_t>(reinterpret_cast<char*>(&slot(level, me)) - start_);
  for (int distance = 1; distance <= size; ++distance) {
    const int pe = member(level, me + distance - (me + distance < size ? 0 : size));
    const Location theirs{&scratch_, offsets_[pe] + within};
    router_.post({theirs.plus(offsetof(Slot, header)), job_pe(pe)}, &header, bytes,
                 {theirs, job_pe(pe)}, epoch);
  }
  pending_ = {level, 0, header.signature.operation, direction};
}

void Workspace::wait() {
  progress_.wait_until([this] { return all_arrived(); }, [this] { return describe(); });
}

Awaited Workspace::describe() const {
  const auto [level, arrived, operation, direction] = pending_;
  const bool is_relayed = direction == Direction::down;
  const bool is_first_step = operation < Operation::inner;
  Awaited awaited{.pes = {},
                  .what = concat(level > 0 || is_relayed ? ", or a PE in its subtree, to " : " to ",
                                 is_first_step ? concat("enter ", name_of(operation))
                                               : "go on with a collective",
                                 " in the team of ", pe_list(topology().job_pes)),
                  .relay_depth = is_relayed ? 2 * topology().height - level : level,
                  .is_relayed = is_relayed};
  for (int i = arrived; i < group_size(level); ++i) {
    if (!has_posted(level, i)) awaited.pes.push_back(job_pe(member(level, i)));
  }
  // All have arrived at the last moment.
  if (awaited.pes.empty()) awaited.what.insert(0, "the last PEs");
  return awaited;
}

}  // namespace gshmem::impl
