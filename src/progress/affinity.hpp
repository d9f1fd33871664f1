// Placing a thread near a device.
#pragma once

#include <pthread.h>

#include <string>

namespace gshmem::impl {

// Confines the thread to the NUMA node of the PCI device with that folder in sysfs: to the
// processors that it has there, or else to all of that node's. Does nothing if the node is unknown.
void bind_near(pthread_t thread, const std::string& device);

}  // namespace gshmem::impl
