#include "bootstrap/unique_id.hpp"

#include <bit>
#include <cstddef>
#include <span>

#include "bootstrap/bootstrap.hpp"
#include "support/bytes.hpp"

namespace gshmem::impl {
namespace {

constexpr std::array<char, 5> id_magic{'g', 's', 'h', 'i', 'd'};
constexpr uint8_t id_version = 2;

struct Layout {
  std::array<char, 5> magic;
  uint8_t version;
  AddressCounts counts;
  Key key;
  std::array<uint16_t, 4> ports;
  std::array<uint32_t, 46> addresses;
  uint64_t checksum;
};

uint64_t checksum_of(const Layout& layout) {
  return checksum(std::as_bytes(std::span(&layout, 1)).first(offsetof(Layout, checksum)));
}

}  // namespace

UniqueId UniqueId::decode(const gshmem_unique_id_t& bytes) {
  const auto layout = std::bit_cast<Layout>(bytes);
  if (layout.magic != id_magic) {
    fail(GSHMEM_ERR_ARGUMENT, "options.unique_id does not come from gshmem_make_unique_id");
  }
  if (layout.checksum != checksum_of(layout)) {
    fail(GSHMEM_ERR_ARGUMENT, "options.unique_id is damaged; send all its ", sizeof bytes,
         " bytes, as binary data");
  }
  if (layout.version != id_version) {
    fail(GSHMEM_ERR_ARGUMENT, "options.unique_id comes from another version of gshmem");
  }
  return {layout.key, layout.ports, unpack_addresses(layout.counts, layout.addresses)};
}

gshmem_unique_id_t UniqueId::encode() const {
  Layout layout{id_magic, id_version, {}, key, ports, {}, 0};
  layout.counts = pack_addresses(addresses, layout.addresses);
  layout.checksum = checksum_of(layout);
  return std::bit_cast<gshmem_unique_id_t>(layout);
}

gshmem_unique_id_t make_unique_id() {
  UniqueId id{Key::random(), {}, host_addresses()};
  fill_randomly(std::as_writable_bytes(std::span(id.ports)));
  for (uint16_t& port : id.ports) port = candidate_port(port);
  return id.encode();
}

}  // namespace gshmem::impl
