// What a network plugin implements so that kernels can drive its NIC. Raise
// plugin_interface_version with a change.
#pragma once

#include <gshmem/device/nic_layout.hpp>
#include <optional>

#include "transport/network/wire.hpp"

namespace gshmem::impl {

// A reliable connection whose entries kernels write. They are numbered from 0.
class DirectQueue {
 public:
  virtual ~DirectQueue() = default;

  // With the host's addresses.
  [[nodiscard]] virtual const detail::Rings& rings() const = 0;
  // To the peer's queue pair of that number. It may be used once both ends have done this.
  virtual void connect(int pe, uint32_t number) = 0;

  // Hands over the entries below `end`, in place of the kernels. One thread calls it.
  virtual void ring(uint64_t end) = 0;
  // These two take an entry that has been handed over, and any thread may call them. The first is
  // false again once `depth` later entries have been handed over, and have reused its slot.
  [[nodiscard]] virtual bool has_completed(uint64_t entry) const = 0;
  // Completes "PE 1 ...", if that entry or an earlier one has failed.
  [[nodiscard]] virtual std::optional<std::string> failure(uint64_t entry) const = 0;
};

// It may outlive its wire, whose registrations hold for its queues too.
class DirectNic {
 public:
  virtual ~DirectNic() = default;

  // For at most `depth` entries in flight, a power of two from 64.
  virtual std::unique_ptr<DirectQueue> make_queue(uint32_t depth) = 0;
  // These two are as in Rdma.
  virtual std::unique_ptr<Registration> register_memory(const MemoryToRegister& memory) = 0;
  [[nodiscard]] virtual uint32_t largest_transfer() const = 0;
};

}  // namespace gshmem::impl
