// Where threads run: near a device, or near each other.
#pragma once

#include <pthread.h>

#include <string>

namespace gshmem::impl {

// Confines the thread to the NUMA node of the PCI device with that folder in sysfs: to the
// processors that it has there, or else to all of that node's. Does nothing if the node is unknown.
void bind_near(pthread_t thread, const std::string& device);

// What all processors of a thread share. Each is the lowest of the processors that share it, or -1.
struct Locality {
  int cache = -1;  // of the last level, or else the NUMA node
  int numa_node = -1;
};

// Of the calling thread. `system` is the folder in sysfs that has `cpu` and `node`.
Locality own_locality(const std::string& system = "/sys/devices/system");

}  // namespace gshmem::impl
