// Minimum and maximum with location, on pairs as a program declares them.
#include <cmath>
#include <cstring>
#include <gshmem/gshmem.hpp>
#include <limits>
#include <tuple>

#include "harness/job.hpp"

namespace gshmem::test {
namespace {

// Values repeat, so that there are ties. The lowest location is seldom on the first PE.
template <class Value, class Location>
struct Pairs {
  using Pair = Located<Value, Location>;
  using Limits = std::numeric_limits<Value>;

  static Pair input(int pe, size_t i) {
    const uint64_t bits = (i * 31 + pe + 1) * 0x9e3779b97f4a7c15U >> 24;
    auto value = static_cast<Value>(static_cast<int>(bits % 4) - 2);
    if (bits / 4 % 7 == 0) value = Limits::has_quiet_NaN ? Limits::quiet_NaN() : Limits::max();
    const auto place = static_cast<int64_t>(bits / 32 % 9 * here->n_pes) + pe - 5;
    return {value, static_cast<Location>(place * (sizeof(Location) == 8 ? int64_t{1} << 33 : 1))};
  }

  static Pair best_of_first(int pes, size_t i, Op op) {
    const Value worst = op == Op::minloc ? highest<Value>() : lowest<Value>();
    const auto rank = [op](Pair pair) {
      const bool is_number = !std::isnan(static_cast<double>(pair.value));
      const long double value = is_number ? pair.value : 0;
      return std::tuple(is_number, op == Op::minloc ? value : -value, pair.location);
    };
    Pair best{worst, highest<Location>()};
    for (int pe = 0; pe < pes; ++pe) {
      if (rank(input(pe, i)) < rank(best)) best = input(pe, i);
    }
    return best;
  }

  template <class T>
  static T highest() {
    return std::is_integral_v<T> ? std::numeric_limits<T>::max()
                                 : std::numeric_limits<T>::infinity();
  }
  template <class T>
  static T lowest() {
    return std::is_integral_v<T> ? std::numeric_limits<T>::min() : -highest<T>();
  }

  static void store(unsigned char* place, Pair pair) {
    std::memcpy(place, &pair.value, sizeof(Value));
    std::memcpy(place + sizeof(Value), &pair.location, sizeof(Location));
  }
};

struct Reduction {
  decltype(&gshmem_reduce) from_host;
  decltype(&gshmem_reduce_on_stream) on_stream;
  int contributors;
  bool scatters = false;
};

template <class Value, class Location>
void check_pairs(gshmem_type_t type, size_t count, const Stream* stream) {
  using Data = Pairs<Value, Location>;
  constexpr size_t size = sizeof(typename Data::Pair);
  assert_int_equal(type_of<typename Data::Pair>, type);

  // Each PE has other bytes in its padding.
  Bytes input(count * here->n_pes * size, 0xa0 + here->me);
  for (size_t i = 0; i < input.size() / size; ++i) {
    Data::store(&input[i * size], Data::input(here->me, i));
  }
  const Symmetric<unsigned char> symmetric(input.size());
  const Symmetric<unsigned char> dest(count * size);
  symmetric.assign(input);

  const Reduction reductions[] = {
      {gshmem_reduce, gshmem_reduce_on_stream, here->n_pes},
      {gshmem_reduce_scatter, gshmem_reduce_scatter_on_stream, here->n_pes, true},
      {gshmem_inclusive_scan, gshmem_inclusive_scan_on_stream, here->me + 1},
      {gshmem_exclusive_scan, gshmem_exclusive_scan_on_stream, here->me}};
  for (const Reduction& call : reductions) {
    for (const Op op : {Op::minloc, Op::maxloc}) {
      const auto how = detail::to_c(op);
      if (stream != nullptr) {
        assert_ok(call.on_stream(here->world, dest, symmetric, count, type, how, *stream));
        stream->synchronize();
      } else {
        const void* source = op == Op::minloc ? symmetric.data() : input.data();
        assert_ok(call.from_host(here->world, dest, source, count, type, how));
      }
      // A lone contributor's pairs are copied, with their padding.
      Bytes expected =
          call.contributors == 1 ? read_bytes(dest, count * size) : Bytes(count * size);
      for (size_t i = 0; i < count; ++i) {
        const size_t from = (call.scatters ? here->me * count : 0) + i;
        Data::store(&expected[i * size], Data::best_of_first(call.contributors, from, op));
      }
      assert_bytes(dest, expected.data(), expected.size());
    }
  }
}

void check_all_types(const Stream* stream) {
  for (const size_t count : {1, 101}) {
    check_pairs<float, int>(GSHMEM_TYPE_FLOAT_INT, count, stream);
    check_pairs<double, int>(GSHMEM_TYPE_DOUBLE_INT, count, stream);
    check_pairs<long long, int>(GSHMEM_TYPE_INT64_INT, count, stream);
    check_pairs<int, int>(GSHMEM_TYPE_2INT32, count, stream);
    check_pairs<int64_t, int64_t>(GSHMEM_TYPE_2INT64, count, stream);
    check_pairs<float, float>(GSHMEM_TYPE_2FLOAT, count, stream);
    check_pairs<double, double>(GSHMEM_TYPE_2DOUBLE, count, stream);
  }
  check_pairs<double, int>(GSHMEM_TYPE_DOUBLE_INT, 9001, stream);
}

void from_the_host(void** /*state*/) { check_all_types(nullptr); }

void on_a_stream(void** /*state*/) {
  const Stream stream;
  check_all_types(&stream);
}

void zeros_of_both_signs_tie(void** /*state*/) {
  const Team world(here->world);
  const Located<double> mine{here->me % 2 == 0 ? -0.0 : 0.0, -here->me};
  for (const Op op : {Op::minloc, Op::maxloc}) {
    const Located<double> best = world.reduce(mine, op);
    assert_int_equal(best.location, 1 - here->n_pes);
    assert_int_equal(std::signbit(best.value), here->n_pes % 2 == 1);
  }
}

void pairs_and_numbers_take_their_own_operations(void** /*state*/) {
  double pair[2] = {};
  assert_fails(GSHMEM_ERR_ARGUMENT,
               "GSHMEM_OP_MINLOC is not defined for the type GSHMEM_TYPE_DOUBLE",
               gshmem_reduce(here->world, pair, pair, 1, GSHMEM_TYPE_DOUBLE, GSHMEM_OP_MINLOC));
  assert_fails(GSHMEM_ERR_ARGUMENT, "GSHMEM_OP_MIN is not defined for the type GSHMEM_TYPE_2DOUBLE",
               gshmem_reduce(here->world, pair, pair, 1, GSHMEM_TYPE_2DOUBLE, GSHMEM_OP_MIN));
  const Symmetric<uint64_t> word;
  assert_fails(
      GSHMEM_ERR_ARGUMENT, "GSHMEM_TYPE_2INT32",
      gshmem_atomic(here->ctx, GSHMEM_TYPE_2INT32, GSHMEM_ATOMIC_SET, word, pair, nullptr, 0));
}

}  // namespace
}  // namespace gshmem::test

int main() {
  using namespace gshmem::test;  // NOLINT(google-build-using-namespace)
  const CMUnitTest host[] = {cmocka_unit_test(from_the_host),
                             cmocka_unit_test(zeros_of_both_signs_tie),
                             cmocka_unit_test(pairs_and_numbers_take_their_own_operations)};
  const CMUnitTest gpu[] = {cmocka_unit_test(from_the_host), cmocka_unit_test(on_a_stream)};
  start_test_job(nullptr);
  run_job_tests(host);
  run_tests_in_space(GSHMEM_SPACE_GPU, gpu, LENGTH_OF(gpu));
  return finish_test_job();
}
