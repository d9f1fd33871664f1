#include "device/support/reference.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace gshmem::test {
namespace {

// Elements of any width, extended to 64 bits as if they were signed.
struct Integers {
  Op op;
  size_t size;

  [[nodiscard]] int64_t input(uint64_t bits) const {
    if (op == Op::prod) bits |= 1;
    if (op == Op::bit_and) bits = ~(uint64_t{1} << bits % (8 * size));
    return static_cast<int64_t>(bits << (64 - 8 * size)) >> (64 - 8 * size);
  }
  [[nodiscard]] int64_t identity() const {
    const int64_t highest = INT64_MAX >> (64 - 8 * size);
    return std::array<int64_t, 7>{0, 1, highest, ~highest, -1, 0, 0}[static_cast<size_t>(op)];
  }
  [[nodiscard]] int64_t apply(int64_t a, int64_t b) const {
    switch (op) {
      case Op::sum: return static_cast<uint64_t>(a) + b;
      case Op::prod: return static_cast<uint64_t>(a) * b;
      case Op::min: return std::min(a, b);
      case Op::max: return std::max(a, b);
      case Op::bit_and: return a & b;
      case Op::bit_or: return a | b;
      default: return a ^ b;
    }
  }
  void store(unsigned char* out, int64_t value) const { std::memcpy(out, &value, size); }
};

// Sums and maxima, held as doubles with the precision of the type.
struct Reals {
  Op op;
  gshmem_type_t type;
  bool in_order;

  [[nodiscard]] double rounded(double value) const {
    if (type == GSHMEM_TYPE_DOUBLE) return value;
    if (type == GSHMEM_TYPE_FLOAT) return static_cast<float>(value);
    const int dropped = type == GSHMEM_TYPE_HALF ? 42 : 45;
    const auto bits = std::bit_cast<uint64_t>(value);
    const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
    return std::bit_cast<double>((bits + below_half + (bits >> dropped & 1)) >> dropped << dropped);
  }
  // No sum of these is a subnormal half.
  [[nodiscard]] double input(uint64_t bits) const {
    if (op == Op::max && bits % 53 == 0) return std::numeric_limits<double>::quiet_NaN();
    if (!in_order) return static_cast<double>(bits % 17) - 8;
    return rounded((static_cast<double>(bits % 8191) - 4095) / (size_of(type) == 2 ? 1024 : 1000));
  }
  [[nodiscard]] double identity() const { return op == Op::max ? -HUGE_VAL : 0; }
  [[nodiscard]] double apply(double a, double b) const {
    if (op == Op::sum) return rounded(a + b);
    return std::isnan(a) || a > b ? a : b;
  }
  void store(unsigned char* out, double value) const {
    uint64_t bits = std::bit_cast<uint32_t>(static_cast<float>(value));
    if (type == GSHMEM_TYPE_DOUBLE) bits = std::bit_cast<uint64_t>(value);
    if (type == GSHMEM_TYPE_BFLOAT16) bits >>= 16;
    if (type == GSHMEM_TYPE_HALF && value != 0) {
      bits = (bits >> 31 << 15) | (((bits & 0x7fffffff) >> 13) - ((127 - 15) << 10));
    }
    std::memcpy(out, &bits, size_of(type));
  }
};

// Products that are exact in any order, and have no zero part whose sign could differ.
struct ComplexProducts {
  using Number = std::complex<double>;

  [[nodiscard]] static Number input(uint64_t bits) { return {bits % 2 == 0 ? 1.0 : -3.0, 2.0}; }
  [[nodiscard]] static Number identity() { return 1; }
  [[nodiscard]] static Number apply(Number a, Number b) { return a * b; }
  static void store(unsigned char* out, Number value) { std::memcpy(out, &value, sizeof value); }
};

// Values with many ties, and a location of type int. Any padding is zero.
template <class Value>
struct Pairs {
  using Pair = std::pair<Value, int>;
  Op op;

  [[nodiscard]] static Pair input(uint64_t bits) {
    return {static_cast<Value>(bits % 3) - 1, static_cast<int>(bits >> 32)};
  }
  [[nodiscard]] Pair identity() const {
    return {op == Op::minloc ? INFINITY : -INFINITY, INT32_MAX};
  }
  [[nodiscard]] Pair apply(Pair a, Pair b) const {
    if (a.first == b.first || op == Op::minloc) return std::min(a, b);
    return std::max(a, b);
  }
  static void store(unsigned char* out, Pair pair) {
    std::memset(out, 0, 2 * sizeof(Value));
    std::memcpy(out, &pair.first, sizeof(Value));
    std::memcpy(out + sizeof(Value), &pair.second, sizeof(int));
  }
};

void fold(const Reference& reference, unsigned char* out, int first_pe, int end_pe, size_t first,
          size_t count) {
  const gshmem_type_t type = reference.signature.type;
  const size_t size = size_of(type);
  const auto with = [&](const auto& numbers) {
    for (size_t i = 0; i < count; ++i) {
      auto result = numbers.identity();
      for (int pe = first_pe; pe < end_pe; ++pe) {
        const auto term = numbers.input(hash(reference.key, pe, first + i));
        result = pe == first_pe ? term : numbers.apply(result, term);
      }
      numbers.store(out + i * size, result);
    }
  };
  if (type <= GSHMEM_TYPE_UINT64) {
    with(Integers{reference.signature.op, size});
  } else if (type == GSHMEM_TYPE_DOUBLE_COMPLEX) {
    with(ComplexProducts{});
  } else if (type == GSHMEM_TYPE_FLOAT_INT) {
    with(Pairs<float>{reference.signature.op});
  } else if (type == GSHMEM_TYPE_DOUBLE_INT) {
    with(Pairs<double>{reference.signature.op});
  } else {
    with(Reals{reference.signature.op, type, reference.in_order});
  }
}

}  // namespace

size_t size_of(gshmem_type_t type) {
#define SIZE_OF(name, T) sizeof(T),
  static constexpr size_t sizes[] = {GSHMEM_ALL_TYPES(SIZE_OF)};
#undef SIZE_OF
  return sizes[type];
}

uint64_t hash(uint64_t key, uint64_t a, uint64_t b) {
  uint64_t bits = (key + (a << 40) + b) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
  return bits ^ bits >> 32;
}

void Reference::inputs(unsigned char* out, int pe, size_t first, size_t count) const {
  fold(*this, out, pe, pe + 1, first, count);
}

void Reference::results(unsigned char* out, int contributors, size_t first, size_t count) const {
  fold(*this, out, 0, contributors, first, count);
}

}  // namespace gshmem::test
