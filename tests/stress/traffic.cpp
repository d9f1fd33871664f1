#include "traffic.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <sstream>

namespace gshmem::test {
namespace {

constexpr unsigned char filler = 0xee;  // between and after the blocks of a local buffer

uint64_t updated(gshmem_atomic_op_t op, uint64_t old, uint64_t operand) {
  const std::array results{old,           operand,       old + operand,
                           old & operand, old | operand, old ^ operand};
  return results.at(op);
}

// The bytes that must not take another access meanwhile. A NIC's atomic rewrites 64 bits.
Slice claim_of(const Operation& operation) {
  Slice claim = operation.touched;
  if (operation.kind >= Operation::atomic && gshmem_has_cpu_atomics(here->job) == 0) {
    claim = {claim.memory, claim.pe, claim.offset / 8 * 8, 8};
  }
  return claim;
}

bool overlap(const Slice& a, const Slice& b) {
  return a.memory == b.memory && a.pe == b.pe && a.offset < b.offset + b.bytes &&
         b.offset < a.offset + a.bytes;
}

// The data as it lies in a local buffer.
Bytes spread(const Operation& operation, size_t stride) {
  Bytes bytes(operation.count * stride + 1, filler);
  for (size_t i = 0; i < operation.count; ++i) {
    std::memcpy(&bytes[i * stride], &operation.data[i * operation.block], operation.block);
  }
  return bytes;
}

}  // namespace

size_t any_size(size_t most, Random& random) {
  const size_t power = size_t{2} << random.below(std::bit_width(most));
  return std::min(most, random.one_in(4) ? power - 1 + random.below(3) : 1 + random.below(power));
}

Operation::Operation(const Slice& slice, Random& random) : blocking(random.one_in(2)) {
  slice.bytes >= 16 && random.one_in(3) ? draw_atomic(slice, random) : draw_transfer(slice, random);
}

void Operation::draw_transfer(const Slice& slice, Random& random) {
  kind = random.one_in(3) ? get : put;
  const size_t span = any_size(std::min(slice.bytes, most_bytes), random);
  block = random.one_in(4) ? any_size(span, random) : span;
  const size_t step = block + (random.one_in(4) ? 0 : any_size(block + 8, random));
  count = std::min<size_t>((span - block) / step + 1, 2500);
  stride = static_cast<ptrdiff_t>(step) * (random.one_in(3) ? -1 : 1);
  // Most start near the slice's start, and so meet each other.
  touched = {slice.memory, slice.pe, slice.offset + any_size(slice.bytes - span + 1, random) - 1,
             (count - 1) * step + block};

  data = kind == put ? random.bytes(count * block) : Bytes(count * block);
  unsigned char* first = &slice.memory->copies[slice.pe][first_block()];
  for (size_t i = 0; i < count; ++i) {
    unsigned char* remote = first + static_cast<ptrdiff_t>(i) * stride;
    unsigned char* local = &data[i * block];
    kind == put ? std::memcpy(remote, local, block) : std::memcpy(local, remote, block);
  }
}

void Operation::draw_atomic(const Slice& slice, Random& random) {
  kind = random.one_in(4) ? compare_swap : atomic;
  block = random.one_in(2) ? 4 : 8;
  const size_t start = (slice.offset + 7) / 8 * 8;
  const size_t words = (slice.offset + slice.bytes - start) / 8 * 8 / block;
  touched = {slice.memory, slice.pe, start + (any_size(words, random) - 1) * block, block};
  op = static_cast<gshmem_atomic_op_t>(random.below(GSHMEM_ATOMIC_XOR + 1));
  operand = random.next();

  unsigned char* word = &slice.memory->copies[slice.pe][touched.offset];
  uint64_t old = 0;
  std::memcpy(&old, word, block);
  expected = random.one_in(3) ? old + 1 : old;
  const uint64_t swapped = expected == old ? operand : old;
  const uint64_t value = kind == atomic ? updated(op, old, operand) : swapped;
  if (op == GSHMEM_ATOMIC_FETCH || random.one_in(2)) data.assign(word, word + block);
  std::memcpy(word, &value, block);
}

size_t Operation::first_block() const {
  return touched.offset + (stride < 0 ? touched.bytes - block : 0);
}

std::string Operation::description() const {
  constexpr std::array names{"put", "get", "atomic", "compare_swap"};
  std::ostringstream text;
  text << names.at(kind) << (blocking ? "" : "_nbi") << " of " << count << " times " << block
       << " bytes, stride " << stride << ", at offset " << first_block() << " of "
       << touched.memory->name << " on PE " << touched.pe;
  if (kind == atomic) text << ", operation " << op;
  return text.str();
}

Performer::Performer(gshmem_ctx_t ctx, std::vector<Place> places, Random random)
    : ctx_(ctx), places_(std::move(places)), random_(random) {}

int Performer::in_team(int pe) const {
  return gshmem_team_translate(here->world, pe, gshmem_ctx_team(ctx_));
}

void Performer::perform(Operation operation) {
  const bool is_transfer = operation.kind <= Operation::get;
  const size_t stride = operation.block + (operation.count > 1 ? random_.below(9) : 0);
  const size_t skew = is_transfer && random_.one_in(2) ? random_.below(64) : 0;
  const size_t room = (skew + operation.count * stride + 64) / 64 * 64;
  if (used_ + room > buffer_bytes) complete();
  order_before(operation);

  Place local = is_transfer ? random_.pick(places_) : places_.front();
  local.start += used_ + skew;
  used_ += room;
  const Started& started = incomplete_.emplace_back(Started{std::move(operation), local, stride});
  const Operation& call = started.operation;
  const size_t bytes = call.count * stride + 1;
  if (call.kind == Operation::put) {
    copy_bytes(local.start, spread(call, stride).data(), bytes);
  } else {
    fill_bytes(local.start, filler, bytes);
  }
  start(started);
  if (!call.blocking || call.data.empty()) return;
  if (call.kind == Operation::put) return fill_bytes(local.start, 0, bytes);
  check(started);
  incomplete_.pop_back();
}

void Performer::order_before(const Operation& next) {
  const Slice claim = claim_of(next);
  bool needs_fence = false;
  for (const Started& earlier : incomplete_) {
    if (!overlap(claim, claim_of(earlier.operation))) continue;
    const int gets = (next.kind == Operation::get) + (earlier.operation.kind == Operation::get);
    if (gets == 1) return random_.one_in(2) ? complete() : complete(claim.pe);
    needs_fence = needs_fence || (gets == 0 && !earlier.fenced);
  }
  if (!needs_fence) return;
  assert_ok(gshmem_fence(ctx_));
  for (Started& earlier : incomplete_) earlier.fenced = true;
}

void Performer::start(const Started& started) const {
  const Operation& o = started.operation;
  unsigned char* remote = o.touched.memory->start + o.first_block();
  unsigned char* local = started.local.start;
  const auto local_stride = static_cast<ptrdiff_t>(started.local_stride);
  const gshmem_type_t type = o.block == 4 ? GSHMEM_TYPE_UINT32 : GSHMEM_TYPE_UINT64;
  void* fetched = o.data.empty() ? nullptr : local;
#define CALL(name, ...) \
  (o.blocking ? gshmem_##name : gshmem_##name##_nbi)(ctx_, __VA_ARGS__, in_team(o.touched.pe))
  gshmem_status_t status = GSHMEM_OK;
  if (o.kind == Operation::atomic) {
    status = CALL(atomic, type, o.op, remote, &o.operand, fetched);
  } else if (o.kind == Operation::compare_swap) {
    status = CALL(compare_swap, type, remote, &o.expected, &o.operand, fetched);
  } else if (o.count == 1) {
    status = o.kind == Operation::put ? CALL(put, remote, local, o.block)
                                      : CALL(get, local, remote, o.block);
  } else if (o.kind == Operation::put) {
    status = CALL(put_strided, remote, o.stride, local, local_stride, o.block, o.count);
  } else {
    status = CALL(get_strided, local, local_stride, remote, o.stride, o.block, o.count);
  }
  if (status != GSHMEM_OK) fail_msg("%s: %s", o.description().c_str(), gshmem_last_error());
}

void Performer::check(const Started& started) {
  const Operation& operation = started.operation;
  if (operation.kind == Operation::put || operation.data.empty()) return;
  const Bytes wanted = spread(operation, started.local_stride);
  const Bytes found = read_bytes(started.local.start, wanted.size());
  if (found == wanted) return;
  const auto [wrong, right] = std::ranges::mismatch(found, wanted);
  fail_msg("PE %d: %s, into %s memory: byte %td is 0x%02x, not 0x%02x", here->me,
           operation.description().c_str(), started.local.name, wrong - found.begin(), *wrong,
           *right);
}

void Performer::complete(int pe) {
  assert_ok(gshmem_quiet_pe(ctx_, in_team(pe)));
  const auto is_there = [pe](const Started& each) { return each.operation.touched.pe == pe; };
  for (const Started& started : incomplete_) {
    if (is_there(started)) check(started);
  }
  std::erase_if(incomplete_, is_there);
}

void Performer::complete() {
  assert_ok(gshmem_quiet(ctx_));
  for (const Started& started : incomplete_) check(started);
  incomplete_.clear();
  used_ = 0;
}

}  // namespace gshmem::test
