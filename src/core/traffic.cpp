#include "core/traffic.hpp"

#include <algorithm>

namespace gshmem::impl {
namespace {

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
