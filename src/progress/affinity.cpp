#include "progress/affinity.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "bootstrap/process.hpp"
#include "support/text.hpp"

namespace gshmem::impl {
namespace {

// One set holds 1024 of the 8192 CPUs that Linux allows.
using Mask = std::array<cpu_set_t, 8>;
constexpr int most_cpus = sizeof(Mask) * 8;

// A file of sysfs, such as 0-15,32-47.
Mask read_list(const std::string& file) {
  Mask mask{};
  std::istringstream list(read_small_file(file));
  for (int first = 0; list >> first; list.ignore()) {
    int last = first;
    if (list.peek() == '-') list.ignore() >> last;
    for (int cpu = first; cpu <= std::min(last, most_cpus); ++cpu) {
      CPU_SET_S(cpu, sizeof mask, mask.data());
    }
  }
  return mask;
}

Mask intersection(Mask a, const Mask& b) {
  CPU_AND_S(sizeof a, a.data(), a.data(), b.data());
  return a;
}

int count_of(const Mask& mask) { return CPU_COUNT_S(sizeof mask, mask.data()); }

// From `start` on, or -1.
int lowest_of(const Mask& mask, int start = 0) {
  for (int cpu = start; cpu < most_cpus; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) return cpu;
  }
  return -1;
}

}  // namespace

void bind_near(pthread_t thread, const std::string& device) {
  Mask mine{};
  if (device.empty() || pthread_getaffinity_np(thread, sizeof mine, mine.data()) != 0) return;
  const Mask near = read_list(device + "/local_cpulist");
  const Mask both = intersection(mine, near);
  // The kernel keeps it within the job's cpuset, and refuses a mask that leaves nothing.
  const Mask& chosen = count_of(both) != 0 ? both : near;
  pthread_setaffinity_np(thread, sizeof chosen, chosen.data());
}

Locality own_locality(const std::string& system) {
  Mask mine{};
  if (sched_getaffinity(0, sizeof mine, mine.data()) != 0) return {};
  const auto label = [&](const std::string& file) {
    const Mask sharing = read_list(file);
    return count_of(intersection(mine, sharing)) == count_of(mine) ? lowest_of(sharing) : -1;
  };
  Locality locality;
  const Mask nodes = read_list(system + "/node/online");
  for (int node = lowest_of(nodes); node >= 0 && locality.numa_node < 0;
       node = lowest_of(nodes, node + 1)) {
    locality.numa_node = label(concat(system, "/node/node", node, "/cpulist"));
  }
  locality.cache =
      label(concat(system, "/cpu/cpu", lowest_of(mine), "/cache/index3/shared_cpu_list"));
  if (locality.cache < 0) locality.cache = locality.numa_node;
  return locality;
}

}  // namespace gshmem::impl
