// A buffer of the application's own on each PE, as a region.
#pragma once

#include <list>

#include "bootstrap/node_link.hpp"
#include "memory/ipc.hpp"
#include "memory/peers.hpp"
#include "memory/region.hpp"
#include "memory/reservation.hpp"
#include "memory/shared_pages.hpp"

namespace gshmem::impl {

class WindowMemory {
 public:
  // What a PE tells the others of its buffer. The rest means nothing if it has no bytes.
  struct Offer {
    uintptr_t address;
    size_t bytes;
    gshmem_space_t space;
    bool coherent;
  };

  // `offers` are by PE, and those with bytes have one space.
  WindowMemory(RegionId id, const std::vector<Offer>& offers, int my_pe);

  [[nodiscard]] const Region& region() const { return region_; }

  // One of these maps the others' buffers. Collective: they succeed on every PE or on none.
  void share_host(NodeLink& link, const std::vector<int>& mapped_pes, Peers& peers);
  void share_gpu(Device& device, const std::vector<int>& mapped_pes, Peers& peers);

  // Unmaps the others' buffers, which they may then free.
  void detach() noexcept;

 private:
  int my_pe_;
  Region region_;
  Reservation beyond_;
  std::optional<SharedPages> own_pages_;
  std::list<MappedPages> their_pages_;
  std::vector<Import> imports_;
};

}  // namespace gshmem::impl
