// Run-time facts about element types and operations.
#pragma once

#include <gshmem/types.hpp>
#include <string>

#include "support/error.hpp"

namespace gshmem::impl {

// Calls `visitor` with a detail::Is<T>, or fails if there is no such type.
template <class Visitor>
auto visit_type(gshmem_type_t type, Visitor visitor) {
  switch (type) {
#define GSHMEM_VISIT(name, T) \
  case GSHMEM_TYPE_##name: return visitor(detail::Is<T>{});
    GSHMEM_ALL_TYPES(GSHMEM_VISIT)
#undef GSHMEM_VISIT
  }
  fail(GSHMEM_ERR_ARGUMENT, "there is no type ", static_cast<int>(type));
}

inline size_t size_of(gshmem_type_t type) {
  return visit_type(type, []<class T>(detail::Is<T>) { return sizeof(T); });
}

inline bool suits_kernels(gshmem_type_t type) {
  return type != GSHMEM_TYPE_LONG_DOUBLE && type != GSHMEM_TYPE_LONG_DOUBLE_COMPLEX;
}

// The enumerator, or the number if there is none.
inline std::string enum_name(int value, const char* prefix,
                             std::initializer_list<const char*> names) {
  if (value < 0 || static_cast<size_t>(value) >= names.size()) return concat(value);
  return concat(prefix, names.begin()[value]);
}

inline std::string name_of(gshmem_type_t type) {
#define GSHMEM_NAME(name, T) #name,
  return enum_name(type, "GSHMEM_TYPE_", {GSHMEM_ALL_TYPES(GSHMEM_NAME)});
#undef GSHMEM_NAME
}

inline std::string name_of(gshmem_reduce_op_t op) {
  return enum_name(op, "GSHMEM_OP_",
                   {"SUM", "PROD", "MIN", "MAX", "AND", "OR", "XOR", "MINLOC", "MAXLOC"});
}

inline std::string name_of(gshmem_space_t space) {
  return enum_name(space, "", {"host", "GPU", "pinned"});
}

// Fails unless `value` is one of an enum that runs from 0 to `last`.
template <class Enum>
void check_enum(Enum value, Enum last, const char* what) {
  if (value < 0 || value > last) [[unlikely]] {
    fail(GSHMEM_ERR_ARGUMENT, "there is no ", what, " ", static_cast<int>(value));
  }
}

inline void check_not_null(const void* pointer, const char* name) {
  if (pointer == nullptr) [[unlikely]] {
    fail(GSHMEM_ERR_ARGUMENT, name, " is NULL");
  }
}

// A size that the caller gave as two factors.
inline size_t checked_product(size_t count, size_t each) {
  size_t product = 0;
  if (__builtin_mul_overflow(count, each, &product) || product > PTRDIFF_MAX) [[unlikely]] {
    fail(GSHMEM_ERR_ARGUMENT, count, " times ", each, " bytes is more than an address space holds");
  }
  return product;
}

}  // namespace gshmem::impl
