#include "collective/gpu_probe.hpp"

#include <algorithm>
#include <chrono>

namespace gshmem::impl {
namespace {

constexpr std::chrono::seconds limit(10);

// In each member's first stage, one for each member that it maps.
struct Slot {
  uint64_t theirs;   // what the owner has read from that member
  uint64_t written;  // what that member has written to the owner
  uint64_t added;    // and has added atomically
};

uint64_t token_of(int pe) { return 0x9e3779b97f4a7c15U * (pe + 1); }

[[noreturn]] void fail_access(int from, int to, const std::string& symptom) {
  fail(GSHMEM_ERR_GPU, "peer access from the GPU of PE ", from, " to that of PE ", to,
       " is advertised but does not work: ", symptom,
       " (check the IOMMU and the PCIe access control of the node)");
}

}  // namespace

PeerAccess probe_peer_access(const GpuTeam& team, Peers& members,
                             const std::function<void()>& connect) {
  GpuTransport& gpu = team.transport();
  const detail::Handle handle = team.handle();
  const int me = members.my_pe();
  const std::vector<int> mapped = team.mapped_members();
  auto* const slots = reinterpret_cast<Slot*>(team.stage());
  auto* const token = reinterpret_cast<uint64_t*>(team.stage() + detail::stage_size / 2);
  const auto slot_of = [&](int pe) { return std::ranges::find(mapped, pe) - mapped.begin(); };
  std::vector<Slot> seen(mapped.size());

  PeerAccess access;
  const auto step = [&](auto work) {
    if (!access.fails_here) access.finding = attempt(work);
    const std::vector<char> failed = members.allgather<char>(access.finding ? 1 : 0);
    access.fails_here = std::ranges::any_of(mapped, [&](int pe) { return failed[pe] != 0; });
    const auto first = std::ranges::find(failed, 1);
    if (first != failed.end()) access.first_to_fail = static_cast<int>(first - failed.begin());
  };

  step([&] {
    connect();
    const uint64_t mine = token_of(me);
    gpu.upload(token, &mine, sizeof mine);
    gpu.upload(slots, seen.data(), seen.size() * sizeof(Slot));
  });
  step([&] {
    for (const int pe : mapped) {
      if (pe == me) continue;
      Sequence both{2, {}};
      both.steps[0] = Transfer{Transfer::get, pe, &slots[slot_of(pe)].theirs, token, {8}};
      both.steps[1] = Transfer{Transfer::put, pe, &slots[slot_of(me)].written, token, {8}};
      if (team.updates_directly() && team.has_atomics_on(pe)) {
        both.steps[both.count++] =
            Signalling{&slots[slot_of(me)].added, token_of(me), Signal::add, pe};
      }
      bool done = false;
      const Outcome failure = attempt([&] {
        gpu.launch(handle, both);
        done = gpu.complete_within(limit);
      });
      if (failure) fail_access(me, pe, failure->what());
      if (!done)
        fail_access(me, pe, concat("a test kernel still hangs after ", limit.count(), " s"));
    }
  });
  step([&] {
    gpu.upload(seen.data(), slots, seen.size() * sizeof(Slot));
    for (const int pe : mapped) {
      if (pe == me) continue;
      const Slot& slot = seen[slot_of(pe)];
      if (slot.theirs != token_of(pe)) fail_access(me, pe, "a test read gave wrong data");
      if (slot.written != token_of(pe)) fail_access(pe, me, "a test write did not arrive");
    }
  });
  access.moves_data = !access.fails_here;
  step([&] {
    for (const int pe : mapped) {
      if (pe == me || !team.updates_directly()) continue;
      if (team.has_atomics_on(pe) && seen[slot_of(pe)].added == token_of(pe)) continue;
      fail(GSHMEM_ERR_GPU, "the link between the GPUs of PE ", me, " and PE ", pe,
           " carries no atomics, or is hidden from the runtime");
    }
  });
  return access;
}

}  // namespace gshmem::impl
