// Checks the arguments of one-sided calls, and turns them into what transports take.
#pragma once

#include <algorithm>

#include "support/elements.hpp"
#include "transport/ipc/load_store.hpp"

namespace gshmem::impl {

inline Shape strided_shape(size_t block, size_t count, ptrdiff_t dest_stride,
                           ptrdiff_t source_stride) {
  if (checked_product(count, block) == 0) return {};
  const auto magnitude = [](ptrdiff_t stride) {
    return stride < 0 ? 0 - static_cast<size_t>(stride) : static_cast<size_t>(stride);
  };
  checked_product(count - 1, std::max(magnitude(dest_stride), magnitude(source_stride)));
  if (count > 1 && magnitude(dest_stride) < block) {
    fail(GSHMEM_ERR_ARGUMENT, "the blocks overlap: dest_stride is ", dest_stride, ", but each has ",
         block, " bytes");
  }
  return {block, count, dest_stride, source_stride};
}

// With `expected` it is a compare-and-swap.
inline WordUpdate word_update(gshmem_atomic_op_t op, gshmem_type_t type, const void* operand,
                              const void* expected = nullptr) {
  check_enum(op, GSHMEM_ATOMIC_MAX, "atomic operation");
  const bool floating = type == GSHMEM_TYPE_FLOAT || type == GSHMEM_TYPE_DOUBLE;
  const bool bitwise = detail::is_bitwise(static_cast<Atomic>(op));
  if (type < GSHMEM_TYPE_INT32 || type > GSHMEM_TYPE_DOUBLE || (floating && bitwise)) [[unlikely]] {
    fail(GSHMEM_ERR_ARGUMENT, "the type is ", name_of(type), ", but this atomic takes ",
         bitwise ? "integers" : "integers or reals", " of 32 or 64 bits");
  }
  const bool is_signed = type == GSHMEM_TYPE_INT32 || type == GSHMEM_TYPE_INT64;
  const detail::Format format = floating    ? detail::Format::ieee
                                : is_signed ? detail::Format::signed_integer
                                            : detail::Format::unsigned_integer;
  const bool narrow = type <= GSHMEM_TYPE_UINT32 || type == GSHMEM_TYPE_FLOAT;
  const auto bits_of = [&](const void* value) -> uint64_t {
    uint32_t half = 0;
    uint64_t whole = 0;
    narrow ? copy_word<uint32_t>(&half, value) : copy_word<uint64_t>(&whole, value);
    return half | whole;
  };
  WordUpdate update{static_cast<Atomic>(op), narrow ? uint8_t{4} : uint8_t{8}, format,
                    expected != nullptr};
  if (op == GSHMEM_ATOMIC_FETCH) return update;
  check_not_null(operand, update.conditional ? "desired" : "operand");
  update.operand = bits_of(operand);
  if (update.conditional) update.expected = bits_of(expected);
  return update;
}

inline WordUpdate signal_update(gshmem_signal_op_t op, uint64_t value) {
  check_enum(op, GSHMEM_SIGNAL_ADD, "signal operation");
  return {.op = op == GSHMEM_SIGNAL_SET ? Atomic::set : Atomic::add, .operand = value};
}

}  // namespace gshmem::impl
