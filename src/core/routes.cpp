#include "core/routes.hpp"

#include <algorithm>

#include "support/elements.hpp"
#include "transport/network/network.hpp"

namespace gshmem::impl {
namespace {

std::string why_remote(const Node& node, const Router& router, int pe) {
  const PeIdentity& mine = node.link().identities()[node.my_pe()];
  const PeIdentity& theirs = node.link().identities()[pe];
  if (router.reaches(pe)) return "it is on this node, but its GPU's memory cannot be mapped";
  if (theirs.node == mine.node) return "GSHMEM_DISABLE_IPC is set";
  if (theirs.machine == mine.machine) return "it has another GSHMEM_HOST_ID or network namespace";
  if (theirs.host != mine.host) return concat("it is on the host ", theirs.host);
  return "it has another boot id and network namespace, as a container may";
}

Traffic by(bool load_store, size_t bytes) {
  return {load_store ? Observer::Way::load_store : Observer::Way::network, bytes};
}

// A transfer of nothing may name any address.
bool is_mapped(const Context& context, const void* remote, size_t bytes, int pe) {
  const int job_pe = context.team().topology().job_pes[pe];
  const auto location = context.router().regions().find(remote);
  return location ? Target{*location, job_pe}.is_mapped(bytes) : context.router().reaches(job_pe);
}

}  // namespace

Route find_route(Job& job, gshmem_space_t space, int pe) {
  const Node& node = job.node();
  const Router& router = job.router();
  check_enum(space, GSHMEM_SPACE_PINNED, "space");
  const bool is_mapped = space == GSHMEM_SPACE_GPU
                             ? std::ranges::binary_search(job.gpu().mapped_pes(), pe)
                             : router.reaches(pe);
  const char* atomics = router.has_nic_atomics() ? "; atomics go through the NIC"
                        : space == GSHMEM_SPACE_GPU && router.owners_update()
                            ? "; atomics go through their owner"
                            : "";
  if (is_mapped) {
    return {GSHMEM_ROUTE_LOAD_STORE,
            concat("load/store: it is ", pe == node.my_pe() ? "this PE" : "on this node", atomics)};
  }
  return {GSHMEM_ROUTE_NETWORK,
          concat(router.network()->description(), ": ", why_remote(node, router, pe), atomics)};
}

Traffic transfer_traffic(const Context& context, const void* remote, size_t bytes, int pe) {
  return by(is_mapped(context, remote, bytes, pe), bytes);
}

Traffic atomic_traffic(const Context& context, const void* word, size_t bytes, int pe) {
  return by(!context.router().has_nic_atomics() && is_mapped(context, word, bytes, pe), bytes);
}

Traffic collective_traffic(Team& team, size_t bytes_given) {
  const Router& router = team.context().router();
  return by(
      std::ranges::all_of(team.topology().job_pes, [&](int pe) { return router.reaches(pe); }),
      bytes_given);
}

}  // namespace gshmem::impl
