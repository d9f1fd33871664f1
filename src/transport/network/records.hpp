// The protocol. A message is a run of records, each a multiple of 8 bytes, and holds either
// requests or replies. A PE serves a peer's requests in order and replies in that order, so a reply
// needs no tag, and also says that all requests before its own have taken effect.
#pragma once

#include <bit>
#include <cstring>

#include "transport/network/wire.hpp"
#include "transport/op.hpp"

namespace gshmem::impl::net {

static_assert(std::endian::native == std::endian::little, "a word of 32 bits is a low half");

enum class Kind : uint8_t {
  put,          // [Stride] data
  get,          // [Stride]; the reply has the data
  atomic,       // Operands; if `fetching`, the reply has the old value
  put_payload,  // the data travels beside the messages
  get_payload,  // likewise, and there is no reply
  key,          // the reply is a Key
  ask,          // the reply is empty

  // The rest never waits behind a request.
  reply,    // data
  failure,  // text; `offset` is the status
  goodbye   // the sender has finalized, and sends no more
};

struct Record {
  enum Flag : uint8_t {
    ordered = 1,  // after a fence
    strided = 2,
    fetching = 4
  };

  Kind kind;
  uint8_t flags = 0;
  RegionId region{};
  uint32_t bytes = 0;
  uint64_t offset = 0;

  [[nodiscard]] bool has(Flag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] bool is_request() const { return kind < Kind::reply; }
};

// The target's side of a strided transfer. The data in a message is dense.
struct Stride {
  static constexpr size_t most_blocks = 1024;

  uint64_t block;
  int64_t stride;
};

struct Operands {
  uint64_t operand;
  uint64_t expected;
  uint32_t op;
  uint16_t floating;
  uint16_t conditional;
};

// One-sided access to a range of a PE's region, or the refusal of it.
struct Key {
  RemoteMemory remote;  // of the range's start
  uint64_t offset;
  uint64_t bytes;
  uint64_t granted;

  [[nodiscard]] RemoteMemory at(size_t within_region) const {
    return {remote.address + (within_region - offset), remote.key};
  }
  [[nodiscard]] size_t room_from(size_t within_region) const {
    return offset + bytes - within_region;
  }
};

// With what follows it.
inline size_t length_of(const Record& record) {
  const bool has_data =
      record.kind == Kind::put || record.kind == Kind::reply || record.kind == Kind::failure;
  return sizeof record + (record.has(Record::strided) ? sizeof(Stride) : 0) +
         (record.kind == Kind::atomic ? sizeof(Operands) : 0) +
         (has_data ? detail::round_up(size_t{record.bytes}, 8) : 0);
}

// The most data that a record can carry.
inline size_t largest_piece(const Wire& wire) {
  return (wire.largest_message() - sizeof(Record) - sizeof(Stride)) / 16 * 16;
}

template <class Part>
std::byte* write_part(std::byte* place, const Part& part) {
  std::memcpy(place, &part, sizeof part);
  return place + sizeof part;
}

template <class Part>
Part read_part(const std::byte*& place) {
  Part part;
  std::memcpy(&part, place, sizeof part);
  place += sizeof part;
  return part;
}

}  // namespace gshmem::impl::net
