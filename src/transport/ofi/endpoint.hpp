// An open device: the objects of libfabric behind one endpoint, and the memory registered with it.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <span>
#include <variant>

#include "transport/ofi/survey.hpp"

namespace gshmem::impl::ofi {

struct Close {
  template <class Object>
  void operator()(Object* object) const {
    fi_close(&object->fid);
  }
};
template <class Object>
using Owned = std::unique_ptr<Object, Close>;

// An endpoint's name in its provider's format. The longest, that of efa, has 32 bytes.
struct Address {
  std::array<std::byte, 47> bytes;
  uint8_t length;
};

class MemoryRegion final : public Registration {
 public:
  // Peers call the first byte `address`.
  MemoryRegion(Owned<fid_mr> region, uint64_t address)
      : remote_{address, fi_mr_key(region.get())}, region_(std::move(region)) {}

  [[nodiscard]] RemoteMemory remote() const override { return remote_; }
  [[nodiscard]] void* descriptor() const { return fi_mr_desc(region_.get()); }

 private:
  RemoteMemory remote_;
  Owned<fid_mr> region_;
};

// An operation that has failed.
struct Fault {
  void* context;  // null if the provider blames none
  std::string text;
};

uint64_t random_word();

class Endpoint {
 public:
  // It has `buffer_bytes` of memory to send from and to receive into, and room for `operations`.
  Endpoint(Device device, size_t buffer_bytes, size_t operations);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  ~Endpoint();

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] fid_ep* get() const { return endpoint_.get(); }
  [[nodiscard]] std::byte* buffers() const { return buffers_.get(); }
  [[nodiscard]] void* buffers_descriptor() const {
    return buffers_region_ ? buffers_region_->descriptor() : nullptr;
  }

  [[nodiscard]] Address address() const;
  // Returns what operations call each of them.
  std::vector<fi_addr_t> add_peers(std::span<const Address> addresses);

  // As Rdma::register_memory().
  [[nodiscard]] std::unique_ptr<MemoryRegion> register_memory(const MemoryToRegister& memory) const;

  // Drives the provider. Returns how many entries it has filled, or what comes before them.
  std::variant<size_t, Fault> poll(std::span<fi_cq_msg_entry> entries);
  // Fails if the provider has reported an error of its own.
  void check_events();
  // As Wire::arm().
  int arm();

  // Fails if a call has. `what` completes "cannot".
  void check(ssize_t result, std::string_view what) const;

 private:
  struct Unmap {
    size_t bytes;
    void operator()(std::byte* pages) const;
  };

  [[nodiscard]] bool demands(int mode) const {
    return (device_.info->domain_attr->mr_mode & mode) != 0;
  }
  void open_queues(size_t operations);
  void confine_provider();
  // Returns libfabric's result.
  int make_region(fi_mr_attr attributes, uint64_t flags, Owned<fid_mr>& region) const;
  [[nodiscard]] std::unique_ptr<MemoryRegion> register_on_host(void* address, size_t bytes,
                                                               uint64_t access) const;
  [[nodiscard]] std::unique_ptr<MemoryRegion> register_on_gpu(const MemoryToRegister& memory) const;
  [[nodiscard]] std::unique_ptr<MemoryRegion> wrap(Owned<fid_mr> region, void* address) const;

  Device device_;
  std::unique_ptr<std::byte, Unmap> buffers_;
  Owned<fid_fabric> fabric_;
  Owned<fid_eq> events_;
  Owned<fid_domain> domain_;
  Owned<fid_av> peers_;
  Owned<fid_cq> completions_;
  std::unique_ptr<MemoryRegion> buffers_region_;
  Owned<fid_ep> endpoint_;
  int doorbell_ = -1;
  bool takes_cuda_memory_ = true;
};

}  // namespace gshmem::impl::ofi
