#include "core/exchange.hpp"

#include <algorithm>
#include <bit>

#include "core/job.hpp"
#include "support/elements.hpp"

namespace gshmem::impl {
namespace {

using detail::address_of;

template <class Allocations>
std::vector<uint64_t> sorted_ids(const Allocations& allocations) {
  std::vector<uint64_t> ids;
  ids.reserve(allocations.size());
  for (const auto& entry : allocations) ids.push_back(entry.first);
  std::ranges::sort(ids);
  return ids;
}

}  // namespace

void Exchange::run(void* const* buffers, const size_t* bytes, size_t count, void** addresses) {
  const size_t n_pes = team_.topology().size();
  size_t results = 0;
  const Outcome named = attempt([&] {
    checked_product(count, n_pes * sizeof(BufferName));
    if (count > 0) check_not_null(addresses, "addresses");
    names_.resize(n_pes * count);
    known_.resize(n_pes);
    results = names_.size();
    name_buffers(buffers, bytes, count);
  });
  try {
    const uint64_t last_use_before_call = uses_;
    gather_names(count, named);
    if (!resolve(count, addresses)) [[unlikely]] {
      drop_freed();
      learn(count);
      resolve(count, addresses);
      over_limit_ = team_.job().settings().ipc_cache != 0;
    }
    if (over_limit_) [[unlikely]] {
      team_.job().progress().run_or_fail_job([&] { evict(last_use_before_call); });
    }
  } catch (const std::exception&) {
    std::fill_n(addresses, results, nullptr);
    throw;
  }
}

void Exchange::forget() {
  team_.collectives().agree({Operation::ipc_forget});
  known_.clear();
  team_.collectives().agree(Outcome{});
}

Sharing& Exchange::gpu() {
  if (gpu_ == nullptr) gpu_ = &team_.job().gpu().device().sharing();
  return *gpu_;
}

Exchange::Allocations& Exchange::mine() { return known_[team_.topology().my_pe]; }

// The runtime's id, which it never repeats, tells a new allocation at an old address.
void Exchange::name_buffers(void* const* buffers, const size_t* bytes, size_t count) {
  my_names_.assign(count, {});
  if (!new_handles_.empty()) new_handles_.clear();
  if (count == 0) return;
  check_not_null(buffers, "buffers");
  check_not_null(bytes, "bytes");
  for (size_t i = 0; i < count; ++i) {
    if (buffers[i] == nullptr || bytes[i] == 0) continue;
    BufferName& name = my_names_[i];
    name = {gpu().allocation_id(buffers[i]), address_of(buffers[i])};
    if (const auto known = mine().find(name.allocation); known != mine().end()) {
      const size_t offset = name.address - known->second.base;
      if (offset < known->second.bytes && bytes[i] <= known->second.bytes - offset) continue;
    }
    const Outcome failure =
        attempt([&] { new_handles_[name.allocation] = export_range(gpu(), buffers[i], bytes[i]); });
    if (failure) fail(failure->status(), "buffer ", i, ": ", failure->what());
  }
}

void Exchange::gather_names(size_t count, const Outcome& named) {
  const Signature signature{.operation = Operation::ipc_exchange,
                            .size = count,
                            .extra = static_cast<uint64_t>(team_.job().settings().ipc_cache)};
  const size_t bytes = count * sizeof(BufferName);
  team_.collectives().run({Operation::collect, names_.data(), my_names_.data(), bytes}, signature,
                          named);
}

bool Exchange::resolve(size_t count, void** addresses) {
  size_t at = 0;
  for (Allocations& allocations : known_) {
    for (const size_t end = at + count; at < end; ++at) {
      const BufferName& name = names_[at];
      addresses[at] = nullptr;
      if (name.address == 0) continue;
      const auto found = allocations.find(name.allocation);
      if (found == allocations.end()) return false;
      Known& known = found->second;
      known.last_use = ++uses_;
      if (known.start != nullptr) addresses[at] = known.start + (name.address - known.base);
    }
  }
  return true;
}

// A mapping pins its memory, and a new allocation often takes the place of an old one.
void Exchange::drop_freed() {
  const size_t most = std::ranges::max_element(known_, {}, &Allocations::size)->size();
  if (most == 0) return;
  std::vector<uint8_t> freed_here;
  std::vector<uint8_t> freed;
  team_.collectives().agree(attempt([&] {
    for (const uint64_t id : sorted_ids(mine())) {
      freed_here.push_back(gpu().allocation_id(mine().at(id).start) != id ? 1 : 0);
    }
    freed_here.resize(most);
    freed.resize(most * known_.size());
  }));
  team_.collectives().allgather_bytes(freed_here.data(), freed.data(), most);
  team_.job().progress().run_or_fail_job([&] {
    for (size_t pe = 0; pe < known_.size(); ++pe) {
      const std::vector<uint64_t> ids = sorted_ids(known_[pe]);
      for (size_t i = 0; i < ids.size(); ++i) {
        if (freed[pe * most + i] != 0) known_[pe].erase(ids[i]);
      }
    }
  });
}

// Either all members add all the new allocations, or none adds any.
void Exchange::learn(size_t count) {
  const int n_pes = team_.topology().size();
  std::vector<std::vector<uint64_t>> unknown;
  std::vector<gshmem_ipc_handle_t> sent;
  std::vector<gshmem_ipc_handle_t> received;
  std::vector<Allocations> learnt;
  team_.collectives().agree(attempt([&] {
    for (int pe = 0; pe < n_pes; ++pe) unknown.push_back(unknown_of(pe, count));
    for (const uint64_t id : unknown[team_.topology().my_pe]) {
      if (!new_handles_.contains(id)) fail(GSHMEM_ERR_ARGUMENT, "a buffer was freed meanwhile");
      sent.push_back(new_handles_[id]);
    }
    sent.resize(std::ranges::max_element(unknown, {}, &std::vector<uint64_t>::size)->size());
    received.resize(sent.size() * n_pes);
    learnt.resize(n_pes);
  }));
  team_.collectives().allgather_bytes(sent.data(), received.data(), sent.size() * sizeof sent[0]);
  team_.collectives().agree(attempt([&] {
    for (int pe = 0; pe < n_pes; ++pe) {
      known_[pe].reserve(known_[pe].size() + unknown[pe].size());
      for (size_t i = 0; i < unknown[pe].size(); ++i) {
        learnt[pe].emplace(unknown[pe][i], map(pe, received[pe * sent.size() + i]));
      }
    }
  }));
  for (int pe = 0; pe < n_pes; ++pe) known_[pe].merge(learnt[pe]);
}

std::vector<uint64_t> Exchange::unknown_of(int pe, size_t count) const {
  std::vector<uint64_t> ids;
  for (const BufferName& name : std::span(names_).subspan(pe * count, count)) {
    if (name.address != 0 && !known_[pe].contains(name.allocation)) ids.push_back(name.allocation);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Exchange::Known Exchange::map(int pe, const gshmem_ipc_handle_t& handle) {
  const auto contents = std::bit_cast<HandleContents>(handle);
  Known known{contents.base, contents.allocation_bytes, nullptr, 0, std::nullopt};
  if (pe == team_.topology().my_pe) {
    known.start = reinterpret_cast<char*>(known.base);
  } else if (team_.translate(pe, team_.job().teams().shared()) >= 0) {
    const Outcome failure = attempt([&] { known.mapping.emplace(gpu(), contents); });
    if (failure) {
      fail(failure->status(), "a buffer of PE ", team_.topology().job_pes[pe], ": ",
           failure->what());
    }
    known.start = known.mapping->address() - contents.offset;
  }
  return known;
}

// What the latest call has returned stays, whatever the limit.
void Exchange::evict(uint64_t last_use_before_call) {
  const size_t limit = team_.job().settings().ipc_cache;
  over_limit_ = false;
  for (Allocations& allocations : known_) {
    while (allocations.size() > limit) {
      const auto oldest = std::ranges::min_element(
          allocations, {}, [](const auto& entry) { return entry.second.last_use; });
      if (oldest->second.last_use > last_use_before_call) break;
      allocations.erase(oldest);
    }
    over_limit_ |= allocations.size() > limit;
  }
}

}  // namespace gshmem::impl
