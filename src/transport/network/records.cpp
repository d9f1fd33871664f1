#include "transport/network/records.hpp"

namespace gshmem::impl::net {
namespace {

Layout decode_layout(const Record& record, const std::byte*& body) {
  if (!record.has(Record::strided)) return {record.bytes};
  if (record.kind != Kind::op || row_of(record.op()).has_update)
    refuse_record("it cannot have blocks");
  const auto [block, stride] = read_part<Stride>(body);
  constexpr int64_t widest = int64_t{1} << 52;
  if (block == 0 || record.bytes % block != 0 || record.bytes / block > Stride::most_blocks ||
      stride > widest || stride < -widest) {
    refuse_record("its blocks do not add up");
  }
  return {block, record.bytes / block, stride, static_cast<ptrdiff_t>(block)};
}

WordUpdate decode_update(const Record& record, const std::byte*& body, const char* word) {
  const auto operands = read_part<Operands>(body);
  if ((record.bytes != 4 && record.bytes != 8) || operands.op > GSHMEM_ATOMIC_XOR ||
      detail::address_of(word) % record.bytes != 0) {
    refuse_record("it is no atomic operation on an aligned word");
  }
  return {static_cast<Atomic>(operands.op),
          static_cast<uint8_t>(record.bytes),
          operands.floating != 0,
          operands.conditional != 0,
          operands.operand,
          operands.expected};
}

}  // namespace

void refuse_record(const char* why) {
  fail(GSHMEM_ERR_ABORTED, "a peer sent a malformed request: ", why);
}

Record first_record(std::span<const std::byte> bytes) {
  if (bytes.size() < sizeof(Record)) refuse_record("it is cut short");
  const std::byte* start = bytes.data();
  const auto record = read_part<Record>(start);
  if (static_cast<size_t>(record.op()) >= op_table.size()) refuse_record("its kind is unknown");
  if (length_of(record) > bytes.size()) refuse_record("it is cut short");
  return record;
}

Op decode(const Record& record, const std::byte* body, const Regions& regions, int my_pe) {
  const Region* region = regions.with_id(record.region);
  Op op{record.op(), {{region, record.offset}, my_pe}, nullptr, decode_layout(record, body)};
  const Range touched = op.footprint();
  if (region == nullptr || op.bytes() == 0 || touched.offset > record.offset ||
      touched.bytes > Location{region, touched.offset}.room_on(Regions::here)) {
    fail(GSHMEM_ERR_ABORTED, "a peer asked for ", touched.bytes, " bytes at offset ", record.offset,
         " of region ", static_cast<int>(record.region),
         ", which this PE does not have: was the memory freed while it was in use?");
  }
  if (region->was_freed(touched)) {
    fail(GSHMEM_ERR_ABORTED, "a peer asked for offset ", record.offset,
         " of a window whose buffer was freed or reallocated on PE ", my_pe,
         " before gshmem_window_destroy");
  }
  if (record.kind != Kind::op) return op;
  const OpRow& row = op.row();
  if (!row.has_update && record.has(Record::fetching) == row.sends_data) {
    refuse_record("its data goes both ways, or neither");
  }
  if (row.has_update) op.update = decode_update(record, body, op.target.location.address());
  if (row.sends_data) op.local = reinterpret_cast<char*>(const_cast<std::byte*>(body));
  return op;
}

}  // namespace gshmem::impl::net
