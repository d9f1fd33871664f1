#include "core/node.hpp"

#include <sched.h>

#include <algorithm>

#include "bootstrap/process.hpp"

namespace gshmem::impl {
namespace {

// What each PE tells the others. Its size is the same in every release, so that two versions can
// tell each other apart.
struct PeConfig {
  std::array<int, 3> version{GSHMEM_VERSION_MAJOR, GSHMEM_VERSION_MINOR, GSHMEM_VERSION_PATCH};
  int radix;
  size_t heap_size;
  size_t capacity;
  cpu_set_t processors;
  std::array<char, 32> network{};
  bool disable_ipc;
  bool nic_atomics;
  uint8_t algorithm;
  std::array<char, 61> reserved{};
};

PeConfig own_config(const Settings& settings, size_t n_local_pes) {
  PeConfig mine{.radix = settings.collective_radix,
                .heap_size = settings.heap_size,
                .capacity = SharedMemory::possible_capacity(n_local_pes),
                .processors = {},
                .disable_ipc = settings.disable_ipc,
                .nic_atomics = settings.nic_atomics,
                .algorithm = static_cast<uint8_t>(settings.collective_algorithm)};
  settings.network.copy(mine.network.data(), mine.network.size() - 1);
  // It fails only where there are more processors than the set holds.
  if (sched_getaffinity(0, sizeof mine.processors, &mine.processors) != 0) {
    std::memset(&mine.processors, 0xff, sizeof mine.processors);
  }
  return mine;
}

void check_alike(const std::vector<PeConfig>& all) {
  const auto check = [&](const char* what, auto value_of) {
    for (size_t pe = 1; pe < all.size(); ++pe) {
      if (value_of(all[pe]) == value_of(all[0])) continue;
      fail(GSHMEM_ERR_MISMATCH, what, " is ", value_of(all[0]), " on PE 0 and ", value_of(all[pe]),
           " on PE ", pe, "; it must be the same on all");
    }
  };
  check("the version of gshmem", [](const PeConfig& pe) {
    return concat(pe.version[0], '.', pe.version[1], '.', pe.version[2]);
  });
  check("GSHMEM_HEAP_SIZE", [](const PeConfig& pe) { return pe.heap_size; });
  check("GSHMEM_COLLECTIVE_RADIX", [](const PeConfig& pe) { return pe.radix; });
  check("GSHMEM_COLLECTIVE_ALGORITHM",
        [](const PeConfig& pe) { return Settings::algorithm_names.at(pe.algorithm); });
  check("GSHMEM_NETWORK", [](const PeConfig& pe) { return std::string(pe.network.data()); });
  check("GSHMEM_DISABLE_IPC", [](const PeConfig& pe) { return pe.disable_ipc ? 1 : 0; });
  check("GSHMEM_ATOMICS",
        [](const PeConfig& pe) { return std::string_view(pe.nic_atomics ? "nic" : "cpu"); });
}

bool is_oversubscribed(const std::vector<PeConfig>& all, const std::vector<PeIdentity>& pes,
                       int me) {
  cpu_set_t processors{};
  int count = 0;
  for (size_t pe = 0; pe < pes.size(); ++pe) {
    if (pes[pe].machine != pes[me].machine) continue;
    CPU_OR(&processors, &processors, &all[pe].processors);
    ++count;
  }
  return count > CPU_COUNT(&processors);
}

}  // namespace

Node::Node(Bootstrap& bootstrap, const Settings& settings, Regions& regions)
    : my_pe_(bootstrap.rank()),
      link_(link_node(bootstrap, settings)),
      is_isolated_(settings.disable_ipc),
      mapped_pes_(is_isolated_ ? std::vector{my_pe_} : link_->local_pes()) {
  const size_t n_local = link_->local_pes().size();
  const std::vector<PeConfig> all = allgather(bootstrap, own_config(settings, n_local));
  check_alike(all);
  capacity_ = std::ranges::min(all, {}, &PeConfig::capacity).capacity;

  agree(bootstrap, attempt([&] {
          scratch_.emplace(regions[RegionId::scratch], capacity_, n_local);
          host_memory_ = std::make_unique<SharedMemory>("gshmem-host", capacity_, n_local);
        }));
  supervise_start(settings.init_timeout);
  Outcome outcome = attempt([&] { scratch_->share(*link_, mapped_pes_, my_pe_); });
  const Outcome second =
      attempt([&] { host_memory_->share(*link_, mapped_pes_, my_pe_, regions[RegionId::host]); });
  if (!outcome) outcome = second;
  const bool oversubscribed = is_oversubscribed(all, link_->identities(), my_pe_);
  agree(bootstrap, outcome ? outcome : attempt([&] { start_engines(settings, oversubscribed); }));
}

int Node::local_rank() const {
  const std::vector<int>& pes = link_->local_pes();
  return static_cast<int>(std::ranges::find(pes, my_pe_) - pes.begin());
}

bool Node::is_forked_copy() const { return own_pid() != link_->identities()[my_pe_].pid; }

void Node::mark_finalized() {
  scratch_->status(my_pe_).finalized = true;
  if (my_pe_ != first_pe()) return;
  // Only the first PE watches the others, and they may still be waiting for each other.
  for (const int pe : link_->local_pes()) {
    progress_->wait_until([&] { return scratch_->status(pe).finalized.load(); },
                          [pe] { return Awaited{{pe}, " to finish gshmem_finalize"}; });
  }
}

void Node::supervise_start(milliseconds timeout) {
  link_->supervise([this, timeout, deadline = after(timeout)](LongWait& /*wait*/, int pe) {
    if (Clock::now() < deadline) return;
    const PeIdentity& late = link_->identities()[pe];
    fail(GSHMEM_ERR_TIMEOUT, describe_pe(pe, late.pid, late.host),
         " did not share its memory within ", seconds_text(timeout), " (GSHMEM_INIT_TIMEOUT)");
  });
}

void Node::supervise_job() {
  link_->supervise([this](LongWait& wait, int pe) {
    // The first PE hears from all, and the others only from it.
    const bool is_relayed = my_pe_ != first_pe();
    watchdog_->review(wait,
                      [&] { return Awaited{{pe}, " to share its memory", is_relayed ? 1 : 0}; });
    progress_->check();
  });
}

void Node::start_engines(const Settings& settings, bool oversubscribed) {
  std::map<int, PeStatus*> neighbours;
  for (const int pe : link_->local_pes()) neighbours[pe] = &scratch_->status(pe);
  watchdog_.emplace(settings, link_->identities(), my_pe_, std::move(neighbours));
  progress_.emplace(*watchdog_, oversubscribed);
  monitor_.emplace(watchdog_->failure());
  supervise_job();
  for (const NodeLink::Departure& departure : link_->departures()) {
    departures_.push_back(monitor_->once(departure.event, [this, pe = departure.pe] {
      if (scratch_->status(pe).finalized) return;
      const PeIdentity& lost = link_->identities()[pe];
      watchdog_->failure().raise(GSHMEM_ERR_PEER_LOST, describe_pe(pe, lost.pid, lost.host) +
                                                           " ended without gshmem_finalize()");
    }));
  }
}

}  // namespace gshmem::impl
