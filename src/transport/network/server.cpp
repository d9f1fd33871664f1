#include "transport/network/server.hpp"

namespace gshmem::impl::net {

Server::Server(const Regions& regions, int my_pe, Channels& channels, GpuStager& stager,
               Registry& registry)
    : regions_(regions),
      my_pe_(my_pe),
      channels_(channels),
      stager_(stager),
      registry_(registry),
      largest_piece_(largest_piece(*channels.wire())),
      origins_(channels.n_pes()) {}

void Server::receive(int pe, std::span<const std::byte> message) {
  Origin& origin = origins_[pe];
  if (origin.backlog.empty()) {
    message = message.subspan(serve(origin, message));
    if (message.empty()) return;
    stalled_.push_back(&origin);
  }
  origin.backlog.emplace_back(message.begin(), message.end());
}

void Server::resume() {
  for (Origin* origin : stalled_) {
    while (!origin->backlog.empty()) {
      const std::span message = origin->backlog.front();
      origin->backlog_served += serve(*origin, message.subspan(origin->backlog_served));
      if (origin->backlog_served < message.size()) break;
      origin->backlog.pop_front();
      origin->backlog_served = 0;
    }
  }
  std::erase_if(stalled_, [](const Origin* origin) { return origin->backlog.empty(); });
}

size_t Server::serve(Origin& origin, std::span<const std::byte> message) {
  size_t served = 0;
  while (served < message.size()) {
    const Record record = first_record(message.subspan(served));
    if (!serve(origin, record, &message[served] + sizeof record)) break;
    served += length_of(record);
  }
  return served;
}

bool Server::serve(Origin& origin, const Record& record, const std::byte* body) {
  // Beyond it, requests wait until the peers have taken their replies.
  constexpr size_t most_held_replies = size_t{4} << 20;
  const bool is_payload = record.kind == Kind::payload;
  const bool replies = record.kind == Kind::op ? record.has(Record::fetching) : !is_payload;
  if (replies && channels_.held_replies() >= most_held_replies) return false;
  // Only the pieces of puts may arrive side by side.
  if (origin.arriving != 0 &&
      (!is_payload || record.op() != OpKind::put || record.has(Record::ordered))) {
    return false;
  }
  if (record.has(Record::ordered)) {
    origin.fenced = origin.staged;
    if (!stager_.is_done(origin.fenced)) stager_.fence();
    cpu_fence(std::memory_order_acq_rel);
  }

  switch (record.kind) {
    case Kind::op: return execute(origin, decode(record, body, regions_, my_pe_), replies);
    case Kind::payload: return move_payload(origin, decode(record, body, regions_, my_pe_));
    case Kind::key: {
      if (!stager_.is_done(origin.staged)) return false;
      const Key key = registry_.grant(decode(record, body, regions_, my_pe_).target.location);
      write_part(reply(origin.pe, sizeof key), key);
      return true;
    }
    case Kind::ack: {
      const auto acknowledge = [this, pe = origin.pe](const char* /*fetched*/) {
        cpu_fence(std::memory_order_seq_cst);
        reply(pe, 0);
      };
      if (stager_.is_done(origin.staged)) {
        acknowledge(nullptr);
      } else {
        origin.staged = stager_.after_all(acknowledge);
      }
      return true;
    }
    default: refuse_record("its kind is unknown");
  }
}

bool Server::execute(Origin& origin, Op op, bool fetches) {
  const size_t bytes = op.bytes();
  char* address = op.target.location.address();
  if (bytes > largest_piece_) refuse_record("its reply would not fit a message");
  if (op.target.location.on_gpu()) {
    if ((op.row().has_update ? bytes / op.update.bytes : op.layout.count) > Stride::most_blocks) {
      refuse_record("it has too many blocks for GPU memory");
    }
    const auto send = [this, pe = origin.pe, size = static_cast<uint32_t>(bytes)](
                          const char* fetched) { std::memcpy(reply(pe, size), fetched, size); };
    origin.staged = stager_.submit(op, address, fetches ? GpuStager::Then(send) : nullptr);
    return true;
  }
  if (!stager_.is_done(fetches ? origin.staged : origin.fenced)) return false;
  if (fetches) op.local = reinterpret_cast<char*>(reply(origin.pe, bytes));
  op.run_on_cpu(address);
  return true;
}

bool Server::move_payload(Origin& origin, const Op& op) {
  const size_t bytes = op.bytes();
  const bool on_gpu = op.target.location.on_gpu();
  Payloads* payloads = channels_.wire()->payloads();
  if (payloads == nullptr || op.row().has_update || (on_gpu && bytes > Bounce::large)) {
    refuse_record("its payload does not suit the network");
  }
  if (on_gpu ? !bounce_.has_room() : !stager_.is_done(origin.fenced)) return false;

  const bool incoming = op.row().sends_data;
  char* memory = op.target.location.address();
  char* buffer = on_gpu ? bounce_.take() : memory;
  const auto finish = [=, this, &origin](const char* /*fetched*/) {
    if (incoming) --origin.arriving;
    if (on_gpu) bounce_.give_back(buffer);
  };
  const Ticket ticket = channels_.start_transfer(Channels::nobody, [=, this](Ticket) {
    incoming&& on_gpu ? void(stager_.copy(memory, buffer, bytes, finish)) : finish(nullptr);
    return true;
  });
  if (incoming) ++origin.arriving;
  const GpuStager::Serial filling = on_gpu && !incoming ? stager_.copy(buffer, memory, bytes) : 0;
  channels_.add_pending_op(origin.pe, Channel::replies, [=, this, pe = origin.pe] {
    if (incoming) return payloads->receive(pe, Payloads::Lane::put, buffer, bytes, ticket);
    return stager_.is_done(filling) &&
           payloads->send(pe, Payloads::Lane::get, buffer, bytes, ticket);
  });
  return true;
}

std::byte* Server::reply(int pe, size_t bytes) {
  return channels_.append(pe, Channel::replies,
                          {.kind = Kind::reply, .bytes = static_cast<uint32_t>(bytes)});
}

}  // namespace gshmem::impl::net
