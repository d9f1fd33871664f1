#include "elements.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <gshmem/types.hpp>

namespace gshmem::test {
namespace {

template <class T>
constexpr int fraction_bits = std::is_same_v<T, Half> ? 10 : 7;
template <class T>
constexpr int top_exponent = (1 << (15 - fraction_bits<T>)) - 1;

// Subnormal numbers do not occur in these two.
template <class T>
T to_16_bits(double number) {
  int magnitude = 0;
  if (!std::isfinite(number)) {
    magnitude = top_exponent<T> << fraction_bits<T> | int{std::isnan(number)};
  } else if (number != 0) {
    const int exponent = std::ilogb(number);
    magnitude = ((exponent + top_exponent<T> / 2 - 1) << fraction_bits<T>)+static_cast<int>(
        std::ldexp(std::fabs(number), fraction_bits<T> - exponent));
  }
  return {static_cast<uint16_t>(magnitude | (number < 0 ? 0x8000 : 0))};
}

template <class T>
double from_16_bits(T value) {
  constexpr int one = 1 << fraction_bits<T>;
  const int exponent = (value.bits & 0x7fff) / one;
  const int fraction = value.bits % one;
  double magnitude = std::ldexp(one + fraction, exponent - top_exponent<T> / 2 - fraction_bits<T>);
  if (exponent == 0) magnitude = fraction;
  if (exponent == top_exponent<T>) magnitude = fraction == 0 ? INFINITY : NAN;
  return value.bits >= 0x8000 ? -magnitude : magnitude;
}

template <class T>
constexpr bool is_complex = requires(T value) { value.im; };
template <class T>
constexpr bool is_16_bit_float = requires(T value) { value.bits; };

template <class T>
void store(void* element, Value value) {
  if constexpr (is_complex<T>) {
    using Real = decltype(T::re);
    store<Real>(element, {0, value.number.real()});
    store<Real>(static_cast<char*>(element) + sizeof(Real), {0, value.number.imag()});
  } else {
    T typed;
    if constexpr (is_16_bit_float<T>) {
      typed = to_16_bits<T>(value.number.real());
    } else if constexpr (std::is_integral_v<T>) {
      typed = static_cast<T>(value.integer);
    } else {
      typed = static_cast<T>(value.number.real() + 0.0);
    }
    constexpr bool x87 = std::numeric_limits<T>::digits == 64 && std::is_floating_point_v<T>;
    std::memset(element, 0, sizeof typed);
    std::memcpy(element, &typed, x87 ? 10 : sizeof typed);
  }
}

template <class T>
Value load(const void* element) {
  T typed;
  std::memcpy(&typed, element, sizeof typed);
  if constexpr (is_complex<T>) {
    return {0, {static_cast<double>(typed.re), static_cast<double>(typed.im)}};
  } else if constexpr (is_16_bit_float<T>) {
    return {0, from_16_bits(typed)};
  } else if constexpr (std::is_integral_v<T>) {
    return {static_cast<uint64_t>(typed), {}};
  } else {
    return {0, static_cast<double>(typed)};
  }
}

template <class T>
constexpr Family family_of() {
  if (!std::is_integral_v<T>) return is_complex<T> ? Family::complex : Family::real;
  return std::is_signed_v<T> ? Family::signed_integer : Family::unsigned_integer;
}

#define DESCRIBE(name, T) \
  ElementType{GSHMEM_TYPE_##name, #name, sizeof(T), family_of<T>(), store<T>, load<T>},
constexpr std::array types{GSHMEM_NUMBER_TYPES(DESCRIBE)};

// Keeps the bits that the type has.
Value wrapped(const ElementType& type, uint64_t integer) {
  uint64_t element = 0;
  type.store(&element, {integer, {}});
  return type.load(&element);
}

bool is_less(const ElementType& type, Value a, Value b) {
  if (type.family == Family::real) return a.number.real() < b.number.real();
  if (type.family == Family::unsigned_integer) return a.integer < b.integer;
  return static_cast<int64_t>(a.integer) < static_cast<int64_t>(b.integer);
}

}  // namespace

std::span<const ElementType> element_types() { return types; }

std::vector<gshmem_reduce_op_t> ElementType::operations() const {
  std::vector all{GSHMEM_OP_SUM, GSHMEM_OP_PROD, GSHMEM_OP_MIN, GSHMEM_OP_MAX,
                  GSHMEM_OP_AND, GSHMEM_OP_OR,   GSHMEM_OP_XOR};
  if (!is_integer()) all.resize(family == Family::real ? 4 : 2);
  return all;
}

Value ElementType::operand(gshmem_reduce_op_t op, int member, Random& random) const {
  if (is_integer()) {
    // The bits are biased so that a long reduction does not end in all zeros or all ones.
    uint64_t bits = random.next();
    for (int i = 0; i < 3; ++i) {
      if (op == GSHMEM_OP_AND) bits |= random.next();
      if (op == GSHMEM_OP_OR) bits &= random.next();
    }
    return wrapped(*this, op == GSHMEM_OP_PROD ? bits | 1U : bits);
  }
  const auto small = [&] { return static_cast<double>(random.below(15)) - 7; };
  const double imaginary = family == Family::complex ? 1 : 0;
  if (op != GSHMEM_OP_PROD) return {0, {small(), imaginary * small()}};
  const std::complex<double> factors[] = {-1, member % 2 == 0 ? 2 : 0.5, {1, imaginary}};
  return {0, random.pick(factors)};
}

Value ElementType::identity(gshmem_reduce_op_t op) const {
  const uint64_t lowest = family == Family::signed_integer ? UINT64_MAX << (8 * bytes - 1) : 0;
  switch (op) {
    case GSHMEM_OP_PROD: return {1, 1};
    case GSHMEM_OP_MIN: return {~lowest, INFINITY};
    case GSHMEM_OP_MAX: return {lowest, -INFINITY};
    case GSHMEM_OP_AND: return {UINT64_MAX, {}};
    default: return {};
  }
}

Value ElementType::combined(gshmem_reduce_op_t op, Value a, Value b) const {
  switch (op) {
    case GSHMEM_OP_SUM: return {a.integer + b.integer, a.number + b.number};
    case GSHMEM_OP_PROD: return {a.integer * b.integer, a.number * b.number};
    case GSHMEM_OP_MIN: return is_less(*this, b, a) ? b : a;
    case GSHMEM_OP_MAX: return is_less(*this, a, b) ? b : a;
    case GSHMEM_OP_AND: return {a.integer & b.integer, {}};
    case GSHMEM_OP_OR: return {a.integer | b.integer, {}};
    default: return {a.integer ^ b.integer, {}};
  }
}

void ElementType::normalize(std::span<unsigned char> elements) const {
  if (family != Family::complex && id != GSHMEM_TYPE_LONG_DOUBLE) return;
  for (size_t at = 0; at < elements.size(); at += bytes) store(&elements[at], load(&elements[at]));
}

}  // namespace gshmem::test
