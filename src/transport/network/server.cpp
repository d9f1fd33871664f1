#include "transport/network/server.hpp"

#include "transport/ipc/load_store.hpp"

namespace gshmem::impl::net {
namespace {

// Beyond it, requests wait until the peers have taken their replies.
constexpr size_t most_held_replies = size_t{4} << 20;

[[noreturn]] void refuse(const char* why) {
  fail(GSHMEM_ERR_ABORTED, "a peer sent a malformed request: ", why);
}

// Both strides are the target's.
Shape shape_of(const Record& record, const std::byte*& body) {
  if (!record.has(Record::strided)) return {record.bytes};
  const auto [block, stride] = read_part<Stride>(body);
  constexpr int64_t widest = int64_t{1} << 52;
  if (block == 0 || record.bytes % block != 0 || record.bytes / block > Stride::most_blocks ||
      stride > widest || stride < -widest) {
    refuse("its blocks do not add up");
  }
  return {block, record.bytes / block, stride, stride};
}

}  // namespace

Record first_record(std::span<const std::byte> bytes) {
  if (bytes.size() < sizeof(Record)) refuse("it is cut short");
  const std::byte* start = bytes.data();
  const auto record = read_part<Record>(start);
  if (length_of(record) > bytes.size()) refuse("it is cut short");
  return record;
}

Server::Server(const Regions& regions, int my_pe, Channels& channels, GpuStager& stager,
               Registry& registry)
    : regions_(regions),
      my_pe_(my_pe),
      channels_(channels),
      stager_(stager),
      registry_(registry),
      largest_piece_(largest_piece(*channels.wire())) {}

void Server::receive(Peer& peer, std::span<const std::byte> message) {
  if (peer.backlog.empty()) {
    message = message.subspan(serve(peer, message));
    if (message.empty()) return;
    stalled_.push_back(&peer);
  }
  peer.backlog.emplace_back(message.begin(), message.end());
}

void Server::resume() {
  for (Peer* peer : stalled_) {
    while (!peer->backlog.empty()) {
      const std::span message = peer->backlog.front();
      peer->backlog_served += serve(*peer, message.subspan(peer->backlog_served));
      if (peer->backlog_served < message.size()) break;
      peer->backlog.pop_front();
      peer->backlog_served = 0;
    }
  }
  std::erase_if(stalled_, [](const Peer* peer) { return peer->backlog.empty(); });
}

size_t Server::serve(Peer& peer, std::span<const std::byte> message) {
  size_t served = 0;
  while (served < message.size()) {
    const Record record = first_record(message.subspan(served));
    if (!can_serve(peer, record)) break;
    const std::byte* body = &message[served] + sizeof record;
    if (record.has(Record::ordered)) {
      stager_.fence();
      cpu_fence(std::memory_order_acq_rel);
    }
    switch (record.kind) {
      case Kind::put: put(record, body); break;
      case Kind::get: get(peer, record, body); break;
      case Kind::atomic: atomic(peer, record, body); break;
      case Kind::put_payload:
      case Kind::get_payload: payload(peer, record); break;
      case Kind::key: {
        const Key key = registry_.grant(locate(record, {1}));
        write_part(reply(peer, sizeof key), key);
        break;
      }
      case Kind::ask:
        cpu_fence(std::memory_order_seq_cst);
        reply(peer, 0);
        break;
      default: refuse("its kind is unknown");
    }
    served += length_of(record);
  }
  return served;
}

bool Server::can_serve(const Peer& peer, const Record& record) const {
  if (peer.arriving != 0 && (record.kind != Kind::put_payload || record.has(Record::ordered))) {
    return false;
  }
  if (record.kind != Kind::put_payload && record.kind != Kind::get_payload) {
    return record.kind == Kind::put || channels_.held_replies() < most_held_replies;
  }
  return bounce_.has_room() || !locate(record, {record.bytes}).on_gpu();
}

Location Server::locate(const Record& record, const Shape& shape) const {
  const Region* region = regions_.with_id(record.region);
  const detail::Footprint touched = detail::footprint(shape, shape.dest_stride);
  if (region == nullptr || touched.bytes == 0 ||
      record.offset < 0 - static_cast<size_t>(touched.begin) ||
      touched.bytes > Location{region, record.offset + touched.begin}.room_on(Regions::here)) {
    fail(GSHMEM_ERR_ABORTED, "a peer asked for ", touched.bytes, " bytes at offset ", record.offset,
         " of region ", static_cast<int>(record.region),
         ", which this PE does not have: was the memory freed while it was in use?");
  }
  return {region, record.offset};
}

void Server::put(const Record& record, const std::byte* body) {
  Shape shape = shape_of(record, body);
  const Location dest = locate(record, shape);
  if (dest.on_gpu()) return stager_.deposit(dest.address(), body, shape);
  stager_.honour_fence();
  shape.source_stride = static_cast<ptrdiff_t>(shape.block);
  cpu_copy(dest.address(), body, shape);
}

void Server::get(Peer& peer, const Record& record, const std::byte* body) {
  Shape shape = shape_of(record, body);
  const Location source = locate(record, shape);
  if (record.bytes > largest_piece_) refuse("its reply would not fit a message");
  if (source.on_gpu()) {
    const char* collected = stager_.collect(source.address(), shape);
    std::memcpy(reply(peer, record.bytes), collected, record.bytes);
    return;
  }
  shape.dest_stride = static_cast<ptrdiff_t>(shape.block);
  cpu_copy(reply(peer, record.bytes), source.address(), shape);
}

void Server::atomic(Peer& peer, const Record& record, const std::byte* body) {
  const auto operands = read_part<Operands>(body);
  const Location word = locate(record, {record.bytes});
  if ((record.bytes != 4 && record.bytes != 8) || operands.op > GSHMEM_ATOMIC_XOR ||
      detail::address_of(word.address()) % record.bytes != 0) {
    refuse("it is no atomic operation on an aligned word");
  }
  const WordUpdate update{static_cast<Atomic>(operands.op),
                          static_cast<uint8_t>(record.bytes),
                          operands.floating != 0,
                          operands.conditional != 0,
                          operands.operand,
                          operands.expected};
  const bool fetching = record.has(Record::fetching);
  if (word.on_gpu() && !fetching) return stager_.update(word.address(), update);
  stager_.honour_fence();
  const uint64_t old = word.on_gpu() ? stager_.fetch({word, my_pe_}, update)
                                     : cpu_atomic(word.address(), update, fetching);
  if (fetching) std::memcpy(reply(peer, record.bytes), &old, record.bytes);
}

void Server::payload(Peer& peer, const Record& record) {
  const size_t bytes = record.bytes;
  const Location location = locate(record, {bytes});
  Payloads* payloads = channels_.wire()->payloads();
  if (payloads == nullptr || (location.on_gpu() && bytes > Bounce::large)) {
    refuse("its payload does not suit the network");
  }
  const bool incoming = record.kind == Kind::put_payload;
  char* memory = location.address();
  char* buffer = location.on_gpu() ? bounce_.take() : memory;
  stager_.honour_fence();
  if (incoming) {
    ++peer.arriving;
  } else if (buffer != memory) {
    stager_.copy(buffer, memory, bytes);
  }
  const Ticket ticket = channels_.start_flight(nullptr, [=, this, &peer](Ticket) {
    if (incoming) --peer.arriving;
    if (buffer == memory) return true;
    if (incoming) stager_.copy(memory, buffer, bytes);
    bounce_.give_back(buffer);
    return true;
  });
  channels_.add_pending_op(peer.replies, [=, pe = peer.pe] {
    return incoming ? payloads->receive(pe, Payloads::Lane::put, buffer, bytes, ticket)
                    : payloads->send(pe, Payloads::Lane::get, buffer, bytes, ticket);
  });
}

std::byte* Server::reply(Peer& peer, size_t bytes) {
  stager_.finish();
  return channels_.append(peer.replies,
                          {.kind = Kind::reply, .bytes = static_cast<uint32_t>(bytes)});
}

}  // namespace gshmem::impl::net
