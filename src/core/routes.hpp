// How this PE reaches another, for gshmem_route_to() and for the entries of GSHMEM_STATS.
#pragma once

#include "core/job.hpp"

namespace gshmem::impl {

struct Route {
  gshmem_route_t way;
  std::string why;
};
// `pe` is a PE of the job.
Route find_route(Job& job, gshmem_space_t space, int pe);

struct Traffic {
  Observer::Way way = Observer::Way::none;
  size_t bytes = 0;
};

// These describe a call that has succeeded, so its arguments are valid.
// `remote` is the symmetric address that was put to or got from.
__attribute__((cold)) Traffic transfer_traffic(const Context& context, const void* remote,
                                               size_t bytes, int pe);
__attribute__((cold)) Traffic atomic_traffic(const Context& context, const void* word, size_t bytes,
                                             int pe);
// The route is the network if any member shares no memory with this PE.
__attribute__((cold)) Traffic collective_traffic(Team& team, size_t bytes_given);

}  // namespace gshmem::impl
