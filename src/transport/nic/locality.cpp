#include "transport/nic/locality.hpp"

#include <algorithm>

#include "transport/network/wire.hpp"

#if defined(GSHMEM_HAS_HWLOC)
#include <dlfcn.h>
#include <hwloc.h>

#include <climits>
#include <memory>

#include "support/text.hpp"
#endif

namespace gshmem::impl {

#if defined(GSHMEM_HAS_HWLOC) && HWLOC_API_VERSION >> 16 == 2

namespace {

// The soname of every hwloc 2. Its inline helpers would need a link, so none is used.
void* hwloc_library() {
  static void* const library = dlopen("libhwloc.so.15", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  return library;
}

#define GSHMEM_HWLOC(name) \
  reinterpret_cast<decltype(&hwloc_##name)>(dlsym(hwloc_library(), "hwloc_" #name))

const hwloc_obj* find_pci_device(hwloc_topology_t topology, const std::string& bus_id) {
  const hwloc_obj* device =
      GSHMEM_HWLOC(get_obj_by_depth)(topology, HWLOC_TYPE_DEPTH_PCI_DEVICE, 0);
  for (; device != nullptr; device = device->next_cousin) {
    const auto& at = device->attr->pcidev;
    std::array<char, 32> id{};
    std::snprintf(id.data(), id.size(), "%04x:%02x:%02x.%x", at.domain, at.bus, at.dev, at.func);
    if (lower_case(bus_id) == id.data()) break;
  }
  return device;
}

int hops_to_common_ancestor(const hwloc_obj* gpu, const hwloc_obj* nic) {
  int hops = 0;
  for (const hwloc_obj* ancestor = gpu; ancestor != nullptr; ancestor = ancestor->parent, ++hops) {
    for (const hwloc_obj* of_nic = nic; of_nic != nullptr; of_nic = of_nic->parent) {
      if (of_nic == ancestor) return hops;
    }
  }
  return hops;
}

int count_remote_cpus(const cpu_set_t& cpus, const hwloc_obj* nic) {
  while (nic->cpuset == nullptr) nic = nic->parent;
  const auto has = GSHMEM_HWLOC(bitmap_isset);
  int remote = 0;
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &cpus) && has(nic->cpuset, cpu) == 0) ++remote;
  }
  return remote;
}

}  // namespace

std::optional<std::vector<int>> distances_to(std::span<const std::string> nics,
                                             const std::string& gpu_pci, const cpu_set_t& cpus) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_library() == nullptr || GSHMEM_HWLOC(topology_init)(&topology) != 0) return {};
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(
      topology, GSHMEM_HWLOC(topology_destroy));
  // Not OS devices: hwloc would start every GPU runtime to list them.
  for (const hwloc_obj_type_t type : {HWLOC_OBJ_BRIDGE, HWLOC_OBJ_PCI_DEVICE}) {
    GSHMEM_HWLOC(topology_set_type_filter)(topology, type, HWLOC_TYPE_FILTER_KEEP_ALL);
  }
  if (GSHMEM_HWLOC(topology_load)(topology) != 0) return {};

  const hwloc_obj* gpu = find_pci_device(topology, gpu_pci);
  std::vector<int> distances;
  for (const std::string& pci : nics) {
    const hwloc_obj* nic = find_pci_device(topology, pci);
    if (nic == nullptr) {
      distances.push_back(INT_MAX);
    } else {
      distances.push_back(gpu != nullptr ? hops_to_common_ancestor(gpu, nic)
                                         : count_remote_cpus(cpus, nic));
    }
  }
  return distances;
}

#else

std::optional<std::vector<int>> distances_to(std::span<const std::string> /*nics*/,
                                             const std::string& /*gpu_pci*/,
                                             const cpu_set_t& /*cpus*/) {
  return {};
}

#endif

std::vector<int> distances_to(std::span<const std::string> nics, const WireSetup& setup) {
  cpu_set_t cpus{};
  sched_getaffinity(0, sizeof cpus, &cpus);
  const auto known = distances_to(nics, setup.gpu_pci, cpus);
  if (!known) setup.log(LogLevel::info, "without hwloc 2, every NIC counts as equally near");
  return known.value_or(std::vector<int>(nics.size()));
}

size_t nearest(std::span<const int> distances, int local_rank) {
  const int least = std::ranges::min(distances);
  std::vector<size_t> equals;
  for (size_t i = 0; i < distances.size(); ++i) {
    if (distances[i] == least) equals.push_back(i);
  }
  return equals[local_rank % equals.size()];
}

}  // namespace gshmem::impl
