// The providers of libfabric that gshmem knows, and the search for the device that a PE should use.
#pragma once

#include <rdma/fabric.h>

#include <memory>
#include <string>
#include <vector>

#include "transport/network/wire.hpp"

// Whether the headers are of that release or a later one.
#define GSHMEM_HAS_LIBFABRIC(major, minor) \
  (FI_MAJOR_VERSION * 100 + FI_MINOR_VERSION >= (major) * 100 + (minor))

namespace gshmem::impl::ofi {

// What fi_getinfo() does not tell of a provider.
struct Provider {
  const char* name;
  // Its polls move all the data, through sockets. So it keeps writes in order at no cost, and could
  // reach GPU memory only by calling the GPU's runtime, which the progress thread must never do.
  bool is_software;
  // Otherwise the target's polls carry them out, and the same goes for GPU memory.
  bool has_nic_atomics;
  // Without an event queue it aborts the process on an internal error.
  bool needs_event_queue;
  // Before libfabric 2.5, cxi reads a dma-buf's description as an address, and reports success.
  bool takes_dma_buf;
};

// From the best to the worst.
inline constexpr std::array providers{Provider{"cxi", false, true, false, false},
                                      Provider{"efa", false, false, true, true},
                                      Provider{"tcp", true, false, false, false}};

// A provider's domain: a NIC, or one address of an interface.
struct Device {
  const Provider* provider;
  std::shared_ptr<fi_info> info;
  std::string pci;  // may be empty

  [[nodiscard]] std::string name() const;  // "cxi on cxi0"
  [[nodiscard]] bool has_atomics() const { return (info->caps & FI_ATOMIC) != 0; }
  [[nodiscard]] bool orders_writes() const;
};

// Those that this PE should try, in that order. They have one provider, and there is at least one.
std::vector<Device> find_devices(const WireSetup& setup);

}  // namespace gshmem::impl::ofi
