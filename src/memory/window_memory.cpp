#include "memory/window_memory.hpp"

#include <sys/eventfd.h>

#include <algorithm>

namespace gshmem::impl {

WindowMemory::WindowMemory(RegionId id, const std::vector<Offer>& offers, int my_pe)
    : my_pe_(my_pe) {
  uintptr_t address_bits = region_.alignment;
  for (const Offer& offer : offers) {
    region_.sizes.push_back(offer.bytes);
    if (offer.bytes == 0) continue;
    region_.space = offer.space;
    region_.coherent = region_.coherent && offer.coherent;
    address_bits |= offer.address;
  }
  region_.id = id;
  region_.alignment = address_bits & (0 - address_bits);

  const Offer& mine = offers[my_pe];
  std::vector<char*> mappings(offers.size());
  if (mine.bytes != 0) mappings[my_pe] = reinterpret_cast<char*>(mine.address);
  region_.open(std::move(mappings), my_pe, std::ranges::max(region_.sizes));
  region_.extent = mine.bytes;
  if (mine.bytes == region_.capacity) return;
  beyond_ = Reservation(region_.capacity);
  region_.beyond = beyond_.start();
}

void WindowMemory::share_host(NodeLink& link, const std::vector<int>& mapped_pes, Peers& peers) {
  Descriptor placeholder;
  peers.agree(attempt([&] {
    // A PE without neighbours does it too, so that a buffer is refused whatever the placement.
    if (region_.extent != 0) region_.pages = &own_pages_.emplace(region_.base, region_.extent);
    if (own_pages_ && own_pages_->descriptor() >= 0) return;
    placeholder = Descriptor(eventfd(0, EFD_CLOEXEC));
    if (!placeholder) fail_errno("cannot share host memory");
  }));
  const auto exports = peers.allgather(own_pages_ ? own_pages_->exported() : SharedPages::Export{});
  const auto map = [&](int pe, Descriptor file) {
    const bool is_mapped = pe != my_pe_ && std::ranges::binary_search(mapped_pes, pe);
    if (!is_mapped || exports[pe].part.bytes == 0) return;
    region_.peers[pe] = their_pages_.emplace_back(file.get(), exports[pe]).base();
  };
  peers.agree(attempt([&] {
    link.share_descriptor(placeholder ? placeholder.get() : own_pages_->descriptor(), map);
    const auto size_of = [](const SharedPages::Export& exported) { return exported.part.bytes; };
    if (std::ranges::equal(exports, region_.sizes, {}, size_of)) return;
    for (const SharedPages::Export& exported : exports) region_.shared.push_back(exported.part);
  }));
}

void WindowMemory::share_gpu(Device& device, const std::vector<int>& mapped_pes, Peers& peers) {
  gshmem_ipc_handle_t mine{};
  peers.agree(attempt([&] {
    if (region_.extent != 0) mine = export_range(device.sharing(), region_.base, region_.extent);
  }));
  const auto handles = peers.allgather(mine);
  peers.agree(attempt([&] {
    for (const int pe : mapped_pes) {
      if (pe == my_pe_ || region_.sizes[pe] == 0) continue;
      const HandleContents handle =
          HandleContents::read(std::as_bytes(std::span(handles[pe].bytes)), HandleContents::memory,
                               HandleContents::this_node);
      region_.peers[pe] = imports_.emplace_back(device.sharing(), handle).address();
    }
  }));
}

void WindowMemory::detach() noexcept {
  their_pages_.clear();
  imports_.clear();
}

}  // namespace gshmem::impl
