#include "progress/affinity.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "bootstrap/process.hpp"

namespace gshmem::impl {

void bind_near(pthread_t thread, const std::string& device) {
  using Mask = std::array<cpu_set_t, 8>;  // one set holds 1024 of the 8192 CPUs that Linux allows
  Mask near{};
  Mask mine{};
  if (device.empty() || pthread_getaffinity_np(thread, sizeof mine, mine.data()) != 0) return;
  std::istringstream list(read_small_file(device + "/local_cpulist"));  // such as 0-15,32-47
  for (size_t first = 0; list >> first; list.ignore()) {
    size_t last = first;
    if (list.peek() == '-') list.ignore() >> last;
    for (size_t cpu = first; cpu <= std::min(last, sizeof near * 8); ++cpu) {
      CPU_SET_S(cpu, sizeof near, near.data());
    }
  }
  CPU_AND_S(sizeof mine, mine.data(), mine.data(), near.data());
  // The kernel keeps it within the job's cpuset, and refuses a mask that leaves nothing.
  const Mask& chosen = CPU_COUNT_S(sizeof mine, mine.data()) != 0 ? mine : near;
  pthread_setaffinity_np(thread, sizeof chosen, chosen.data());
}

}  // namespace gshmem::impl
