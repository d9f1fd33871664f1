#include "bootstrap/key_value_store.hpp"

#include <span>
#include <utility>

#include "bootstrap/providers.hpp"
#include "support/bytes.hpp"

namespace gshmem::impl {

Bootstrap KeyValueStore::bootstrap(const char* name, milliseconds timeout) {
  return Bootstrap::selective(name, rank_, size_,
                              std::bind_front(&KeyValueStore::exchange, this, timeout));
}

void KeyValueStore::exchange(milliseconds timeout, const void* mine, void* parts, size_t bytes,
                             Bootstrap::Sources sources) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_broken_, true)) {
    fail(GSHMEM_ERR_BOOTSTRAP, "PMI cannot be used again after a start-up that failed in it");
  }
  timeout_ = timeout;
  ++exchanges_;
  const size_t bytes_per_value = static_cast<size_t>(value_size_ - 1) / 2;  // two digits a byte
  const auto for_each_piece = [&](int pe, auto* part, auto visit) {
    for (size_t offset = 0; offset < bytes; offset += bytes_per_value) {
      visit(concat("gshmem-", exchanges_, '-', pe, '-', offset),
            std::span(part + offset, std::min(bytes_per_value, bytes - offset)));
    }
  };
  for_each_piece(rank_, static_cast<const std::byte*>(mine),
                 [&](const std::string& key, auto piece) { put(key, to_hex(piece)); });
  fence();
  auto* part = static_cast<std::byte*>(parts);
  for (const int pe : sources(rank_, size_)) {
    for_each_piece(pe, part, [&](const std::string& key, auto piece) {
      if (!from_hex(get(pe, key), piece)) fail_sizes_differ(rank_, pe);
    });
    part += bytes;
  }
  is_broken_ = false;
}

}  // namespace gshmem::impl
