#include "transport/network/records.hpp"

namespace gshmem::impl::net {
namespace {

Layout decode_layout(const Record& record, const std::byte*& body) {
  const OpRow& row = row_of(record.op());
  if (!record.has(Record::strided)) {
    if (row.is_indexed) refuse_record("it has indices but no blocks");
    return {record.bytes};
  }
  if (record.kind != Kind::op || record.op() == OpKind::atomic)
    refuse_record("it cannot have blocks");
  const auto [block, stride] = read_part<Stride>(body);
  constexpr int64_t widest = int64_t{1} << 52;
  const size_t each = row.is_indexed ? sizeof(size_t) + (row.sends_data ? block : 0) : block;
  if (block == 0 || block > UINT32_MAX || record.bytes == 0 || record.bytes % each != 0 ||
      stride > widest || stride < (row.is_indexed ? 1 : -widest) ||
      (!row.is_indexed && record.bytes / each > Stride::most_blocks)) {
    refuse_record("its blocks do not add up");
  }
  return {block, record.bytes / each, stride, static_cast<ptrdiff_t>(block)};
}

WordUpdate decode_update(const Op& op, const std::byte*& body) {
  const auto [operand, expected, code, bytes, format, conditional] = read_part<Operands>(body);
  const WordUpdate update{static_cast<Atomic>(code),
                          static_cast<uint8_t>(bytes),
                          static_cast<detail::Format>(format),
                          conditional != 0,
                          operand,
                          expected};
  const bool combines = (update.op == Atomic::add || update.op >= Atomic::min) && conditional == 0;
  const bool suits_kind = op.is_irregular() ? combines : bytes >= 4 && bytes == op.layout.block;
  if (!suits_kind || code > GSHMEM_ATOMIC_MAX || update.format > detail::Format::bfloat ||
      !std::has_single_bit(bytes) || bytes > 8 || (update.is_floating() && bytes == 1)) {
    refuse_record("it is no atomic operation");
  }
  return update;
}

// Fails unless this PE has all that the operation touches.
void check_target(const Op& op, const Record& record) {
  const Region* region = op.target.location.region;
  const Range touched = op.footprint();
  const bool wraps =
      op.indices != nullptr ? touched.offset < record.offset : touched.offset > record.offset;
  if (region == nullptr || op.bytes() == 0 || wraps ||
      touched.bytes > Location{region, touched.offset}.room_on(Regions::here)) {
    fail(GSHMEM_ERR_ABORTED, "a peer asked for ", touched.bytes, " bytes at offset ", record.offset,
         " of region ", static_cast<int>(record.region),
         ", which this PE does not have: was the memory freed while it was in use?");
  }
  if (region->was_freed(touched)) {
    fail(GSHMEM_ERR_ABORTED, "a peer asked for offset ", record.offset,
         " of a window whose buffer was freed or reallocated on PE ", op.target.pe,
         " before gshmem_window_destroy");
  }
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
  const OpRow& row = op.row();
  if (record.kind == Kind::op && row.has_update) op.update = decode_update(op, body);
  if (row.is_indexed) {
    op.indices = reinterpret_cast<const size_t*>(body);
    body += op.layout.count * sizeof(size_t);
  }
  check_target(op, record);
  if (record.kind != Kind::op) return op;
  if (op.kind != OpKind::atomic && record.has(Record::fetching) == row.sends_data) {
    refuse_record("its data goes both ways, or neither");
  }
  const size_t places =
      detail::address_of(op.target.location.address()) | op.layout.block | op.layout.target_stride;
  if (row.has_update && places % op.update.bytes != 0) refuse_record("its words are not aligned");
  if (row.sends_data) op.local = reinterpret_cast<char*>(const_cast<std::byte*>(body));
  return op;
}

}  // namespace gshmem::impl::net
