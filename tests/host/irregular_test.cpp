// Indexed transfers and accumulates, from the host and on streams, against a serial model.
#include <algorithm>
#include <cmath>
#include <gshmem/detail/arithmetic.hpp>
#include <numeric>

#include "harness/own_window.hpp"
#include "harness/places.hpp"

namespace gshmem::test {
namespace {

using Indices = std::vector<size_t>;

// Larger than a message, a slot of the proxy, or the GPU's bounce buffer.
constexpr size_t area_bytes = 2'400'000;

uint64_t space_number() { return here->space; }
bool takes_streams() { return here->space != GSHMEM_SPACE_HOST; }

// A call's local data and indices, each in one of the kinds of memory.
class Caller {
 public:
  enum How { blocking, non_blocking, on_stream };

  Caller() {
    if (takes_streams()) stream_.emplace();
  }

  void choose(Random& random, const Bytes& data, const Indices& indices) {
    how = static_cast<How>(random.below(takes_streams() ? 3 : 2));
    local = random.pick(for_data_.matching(false, how == on_stream)).start;
    places = reinterpret_cast<size_t*>(
        random.pick(for_indices_.matching(false, how == on_stream)).start);
    copy_bytes(local, data.data(), data.size());
    copy_bytes(places, indices.data(), indices.size() * sizeof(size_t));
  }

  template <class Now, class Later, class Enqueue, class... Arguments>
  void call(Now now, Later later, Enqueue enqueue, Arguments... arguments) const {
    if (how == blocking) return assert_ok(now(here->ctx, arguments...));
    if (how == non_blocking) {
      assert_ok(later(here->ctx, arguments...));
      return assert_ok(gshmem_quiet(here->ctx));
    }
    assert_ok(enqueue(here->ctx, arguments..., *stream_));
    assert_ok(gshmem_quiet_on_stream(here->ctx, *stream_));
    stream_->synchronize();
  }

  How how = blocking;
  unsigned char* local = nullptr;
  size_t* places = nullptr;

 private:
  Places for_data_{area_bytes};
  Places for_indices_{64 << 10};
  std::optional<Stream> stream_;
};

// `count` different numbers below `limit`.
Indices distinct(Random& random, size_t count, size_t limit) {
  Indices all(limit);
  std::iota(all.begin(), all.end(), 0);
  for (size_t i = 0; i < count; ++i) std::swap(all[i], all[i + random.below(limit - i)]);
  all.resize(count);
  return all;
}

// Each PE puts to the next and gets the blocks back. `array` has room for twice as many, or all.
void put_and_get_back(Caller& caller, unsigned char* array, size_t bytes, size_t block,
                      size_t count) {
  const size_t limit = std::min(2 * count, bytes / block);
  const auto indices_of = [&](int pe) {
    Random random{static_cast<uint64_t>(pe), block, count};
    return distinct(random, count, limit);
  };
  Random random{static_cast<uint64_t>(here->me), block, count, space_number()};
  const Bytes sent = pattern(here->me, block * count);
  fill_bytes(array, 0, limit * block);
  barrier();
  caller.choose(random, sent, indices_of(here->me));
  caller.call(gshmem_put_indexed, gshmem_put_indexed_nbi, gshmem_put_indexed_on_stream, array,
              caller.places, caller.local, block, count, here->next);
  fill_bytes(caller.local, 0xff, sent.size());
  barrier();

  Bytes expected(limit * block);
  const Bytes received = pattern(here->previous, block * count);
  for (size_t i = 0; const size_t index : indices_of(here->previous)) {
    std::copy_n(&received[block * i++], block, &expected[block * index]);
  }
  assert_bytes(array, expected.data(), expected.size());

  caller.choose(random, Bytes(sent.size()), indices_of(here->me));
  caller.call(gshmem_get_indexed, gshmem_get_indexed_nbi, gshmem_get_indexed_on_stream,
              caller.local, array, caller.places, block, count, here->next);
  assert_bytes(caller.local, sent.data(), sent.size());
  barrier();
}

void indexed_blocks_arrive_and_come_back(void**) {
  const Symmetric<unsigned char> array(area_bytes);
  Caller caller;
  const std::pair<size_t, size_t> shapes[] = {
      {8, 1},    {8, 2},      {1, 3000}, {3, 77},   {4, 5000}, {8, 4100},   {16, 9},
      {24, 700}, {200, 6000}, {4080, 5}, {8176, 3}, {8200, 3}, {32'737, 2}, {1'100'000, 2}};
  for (const auto& [block, count] : shapes)
    put_and_get_back(caller, array, area_bytes, block, count);
}

struct Element {
  gshmem_type_t type;
  size_t bytes;
  size_t most;  // in one call, for which every sum is still exact
  int n_ops;
  void (*draw)(Random& random, unsigned char* place);
  void (*apply)(gshmem_reduce_op_t op, unsigned char* place, const unsigned char* operand);
};

template <class T>
T random_element(Random& random) {
  const auto small = [&] { return static_cast<float>(random.below(3)) - 1; };
  if constexpr (std::is_integral_v<T>) return static_cast<T>(random.next());
  if constexpr (std::is_floating_point_v<T>) return small() * static_cast<T>(1 + random.below(99));
  if constexpr (detail::is_16_bit_float<T>) return detail::narrow(small(), T{});
  if constexpr (detail::is_complex<T>) return {small(), 3 * small()};
}

template <class T>
Element element_of() {
  return {type_of<T>,
          sizeof(T),
          detail::is_16_bit_float<T> ? size_t{60} : size_t{5000},
          detail::is_complex<T> ? 1 : 3,
          [](Random& random, unsigned char* place) {
            const T value = random_element<T>(random);
            std::memcpy(place, &value, sizeof value);
          },
          [](gshmem_reduce_op_t op, unsigned char* place, const unsigned char* operand) {
            auto& value = *reinterpret_cast<T*>(place);
            detail::visit_reducer<T>(static_cast<Op>(op), [&]<Op fixed>(detail::Reducer<T, fixed>) {
              value = detail::apply<fixed>(value, *reinterpret_cast<const T*>(operand));
            });
          }};
}

Bytes random_elements(Random& random, const Element& element, size_t count) {
  Bytes all(count * element.bytes);
  for (size_t at = 0; at < all.size(); at += element.bytes) element.draw(random, &all[at]);
  return all;
}

// One PE's accumulate into an array of `length` elements. Its blocks may overlap.
struct Contribution {
  enum Form { contiguous, strided, indexed };

  Contribution(Random random, const Element& element, Form form, size_t length) {
    const size_t most = std::min(length / 4, random.one_in(2) ? element.most : 40);
    block = form == contiguous || random.one_in(4) ? 1 + random.below(most) : 1 + random.below(3);
    count = form == contiguous ? 1 : std::max<size_t>(1, most / block - random.below(2));
    dest_stride = static_cast<ptrdiff_t>(block) * (static_cast<int>(random.below(6)) - 2);
    source_stride = static_cast<ptrdiff_t>(form == strided ? block * random.below(3) : block);
    first =
        form == indexed ? 0 : random.below(5) - std::min<ptrdiff_t>(dest_stride, 0) * (count - 1);
    for (size_t i = 0; form == indexed && i < count; ++i)
      indices.push_back(random.below(length / block));
    operands = random_elements(random, element, source_stride * (count - 1) + block);
  }

  void apply(const Element& element, gshmem_reduce_op_t op, Bytes& array) const {
    for (size_t i = 0; i < count; ++i) {
      const size_t start = indices.empty() ? first + i * dest_stride : indices[i] * block;
      for (size_t j = 0; j < block; ++j) {
        element.apply(op, &array.at((start + j) * element.bytes),
                      &operands.at((i * source_stride + j) * element.bytes));
      }
    }
  }

  size_t block, count, first;
  ptrdiff_t dest_stride, source_stride;
  Indices indices;
  Bytes operands;
};

// All PEs update the last one's array at once.
void contend(Caller& caller, unsigned char* array, size_t length, const Element& element,
             gshmem_reduce_op_t op, Contribution::Form form) {
  const int owner = here->n_pes - 1;
  const auto numbers = [&](int pe) {
    return Random{static_cast<uint64_t>(pe),
                  static_cast<uint64_t>(element.type * 100 + op * 10 + form), length,
                  space_number()};
  };
  Random random = numbers(here->n_pes + here->me);
  Bytes expected = random_elements(random, element, length);
  copy_bytes(array, expected.data(), expected.size());
  const Contribution mine(numbers(here->me), element, form, length);
  caller.choose(random, mine.operands, mine.indices);
  const auto call = [&](auto now, auto enqueue, auto... arguments) {
    caller.call(now, now, enqueue, array + mine.first * element.bytes, arguments..., element.type,
                op, owner);
  };
  barrier();
  if (form == Contribution::contiguous) {
    call(gshmem_accumulate, gshmem_accumulate_on_stream, caller.local, mine.block);
  } else if (form == Contribution::strided) {
    call(gshmem_accumulate_strided, gshmem_accumulate_strided_on_stream, mine.dest_stride,
         caller.local, mine.source_stride, mine.block, mine.count);
  } else {
    call(gshmem_accumulate_indexed, gshmem_accumulate_indexed_on_stream, caller.places,
         caller.local, mine.block, mine.count);
  }
  fill_bytes(caller.local, 0xff, mine.operands.size());
  barrier();
  for (int pe = 0; here->me == owner && pe < here->n_pes; ++pe) {
    Contribution(numbers(pe), element, form, length).apply(element, op, expected);
  }
  assert_bytes(array, expected.data(), expected.size());
}

constexpr gshmem_reduce_op_t ops[] = {GSHMEM_OP_SUM, GSHMEM_OP_MIN, GSHMEM_OP_MAX};
constexpr Contribution::Form forms[] = {Contribution::contiguous, Contribution::strided,
                                        Contribution::indexed};

// With the NIC's atomics each element takes a round trip or more.
size_t affordable(size_t length) { return gshmem_has_cpu_atomics(here->job) != 0 ? length : 100; }

void every_type_and_operation_matches_the_model(void**) {
#define ELEMENT(name, T) element_of<T>(),
  const Element elements[] = {GSHMEM_DEVICE_NUMBER_TYPES(ELEMENT)};
#undef ELEMENT
  const size_t length = affordable(12'000);
  const Symmetric<unsigned char> array(16 * length);
  Caller caller;
  for (size_t turn = space_number(); const Element& element : elements) {
    for (int i = 0; i < 3; ++i) {
      contend(caller, array, length, element, ops[i % element.n_ops], forms[(turn + i) % 3]);
    }
    ++turn;
  }
}

// A host window's ends take another route than its middle.
void a_window_is_reached_from_end_to_end(void**) {
  if (here->space == GSHMEM_SPACE_PINNED) return;
  constexpr size_t bytes = 20'000;
  const OwnWindow window(bytes, {.skew = 8});
  Caller caller;
  for (const size_t block : {8, 100, 5000}) {
    put_and_get_back(caller, window.buffer(), bytes, block, bytes / block);
  }
  for (const auto form : forms) {
    contend(caller, window.buffer(), affordable(bytes / 8), element_of<double>(), GSHMEM_OP_SUM,
            form);
  }
}

void accumulates_are_atomic_with_atomics(void**) {
  const Symmetric<double> sums(2);
  const Indices indices{1, 0, 1, 1};
  const double ones[] = {1, 1, 1, 1};
  const int times = static_cast<int>(affordable(rounds(2000)));
  for (int i = 0; i < times; ++i) {
    assert_ok(gshmem_accumulate_indexed(here->ctx, sums, indices.data(), ones, 1, 4,
                                        GSHMEM_TYPE_DOUBLE, GSHMEM_OP_SUM, 0));
    assert_ok(gshmem_atomic(here->ctx, GSHMEM_TYPE_DOUBLE, GSHMEM_ATOMIC_ADD, sums + 1, ones,
                            nullptr, 0));
  }
  barrier();
  if (here->me != 0) return;
  assert_true(sums.read(0) == times * here->n_pes && sums.read(1) == 4 * times * here->n_pes);
}

void a_fence_orders_them_with_puts_and_signals(void**) {
  const Symmetric<int32_t> words(4);
  const Symmetric<uint64_t> signal;
  const Indices indices{3, 1};
  for (int32_t round = 1; round <= 20; ++round) {
    const int32_t values[] = {round, -round};
    assert_ok(gshmem_put_indexed(here->ctx, words, indices.data(), values, 4, 2, here->next));
    assert_ok(gshmem_fence(here->ctx));
    assert_ok(gshmem_accumulate_indexed(here->ctx, words, indices.data(), values, 1, 2,
                                        GSHMEM_TYPE_INT32, GSHMEM_OP_SUM, here->next));
    assert_ok(gshmem_fence(here->ctx));
    assert_ok(gshmem_signal(here->ctx, signal, round, GSHMEM_SIGNAL_SET, here->next));
    assert_ok(gshmem_signal_wait(here->ctx, signal, GSHMEM_CMP_EQ, round, nullptr));
    const int32_t expected[] = {0, -2 * round, 0, 2 * round};
    assert_bytes(words, expected, sizeof expected);
    barrier();
  }
}

void a_nan_wins_a_minimum_and_a_maximum(void**) {
  const Symmetric<float> words(2);
  const float operands[] = {-1, NAN, 1};
  for (const size_t i : {0, 1}) {
    assert_ok(gshmem_accumulate_strided(here->ctx, words + i, 0, operands, 1, 1, 3,
                                        GSHMEM_TYPE_FLOAT, ops[1 + i], here->next));
  }
  barrier();
  assert_true(std::isnan(words.read(0)) && std::isnan(words.read(1)));
}

void bad_input_is_refused_and_changes_nothing(void**) {
  if (here->space == GSHMEM_SPACE_PINNED) return;
  const OwnWindow window(80);
  auto* const array = window.at<double>(0);
  double ones[] = {1, 1, 1};
  const auto put = [&](const Indices& indices, size_t block = 8) {
    return gshmem_put_indexed(here->ctx, array, indices.data(), ones, block, indices.size(),
                              here->next);
  };
  const auto add = [&](void* dest, const void* source, gshmem_type_t type, gshmem_reduce_op_t op) {
    return gshmem_accumulate(here->ctx, dest, source, 1, type, op, here->next);
  };
  constexpr auto refused = GSHMEM_ERR_ARGUMENT;
  constexpr auto real = GSHMEM_TYPE_DOUBLE;
  constexpr auto sum = GSHMEM_OP_SUM;
  assert_fails(refused, "the index 10 at position 2 is out of range", put({0, 9, 10}));
  assert_fails(refused, "has 3 blocks", put({3}, 24));
  assert_fails(refused, "out of range", put({size_t{1} << 61}));
  assert_fails(refused, "out of range", put({SIZE_MAX}));
  assert_fails(refused, "address space", put({0, 1}, SIZE_MAX / 2));
  const size_t zero = 0;
  assert_fails(refused, "indices is NULL",
               gshmem_get_indexed(here->ctx, ones, array, nullptr, 8, 1, 0));
  assert_fails(refused, "dest is NULL",
               gshmem_get_indexed(here->ctx, nullptr, array, &zero, 8, 1, 0));
  assert_fails(refused, "symmetric", gshmem_get_indexed(here->ctx, array, ones, &zero, 8, 1, 0));
  assert_fails(refused, "PE -1", gshmem_get_indexed(here->ctx, ones, array, &zero, 8, 1, -1));
  assert_fails(refused, "overlap",
               gshmem_put_indexed(here->ctx, array, &zero, array + 1, 16, 1, here->me));
  assert_fails(refused, "GSHMEM_OP_PROD", add(array, ones, real, GSHMEM_OP_PROD));
  assert_fails(refused, "not defined", add(array, ones, GSHMEM_TYPE_DOUBLE_COMPLEX, GSHMEM_OP_MIN));
  assert_fails(refused, "not defined", add(array, ones, GSHMEM_TYPE_2INT32, sum));
  assert_fails(refused, "64 bits", add(array, ones, GSHMEM_TYPE_LONG_DOUBLE, sum));
  assert_fails(refused, "no type 99", add(array, ones, gshmem_type_t{99}, sum));
  assert_fails(refused, "not aligned", add(window.at(4), ones, real, sum));
  assert_fails(refused, "not aligned", add(array, detail::advance(ones, 4), real, sum));
  assert_fails(
      refused, "dest",
      gshmem_accumulate_strided(here->ctx, array, 5, ones, 1, 1, 3, real, sum, here->next));
  assert_fails(
      refused, "address space",
      gshmem_accumulate_strided(here->ctx, array, PTRDIFF_MIN, ones, 1, 1, 3, real, sum, 0));
  assert_ok(gshmem_put_indexed(here->ctx, nullptr, nullptr, nullptr, 8, 0, 0));
  assert_ok(gshmem_accumulate_indexed(here->ctx, nullptr, nullptr, nullptr, 0, 5, real, sum, 0));
  if (takes_streams()) {
    assert_fails(
        refused, "kernels cannot touch",
        gshmem_put_indexed_on_stream(here->ctx, array, &zero, array, 8, 1, here->next, nullptr));
  }
  if (takes_streams() && OwnMemory::has(OwnKind::coarse)) {
    const OwnWindow coarse(8, {.kind = OwnKind::coarse});
    assert_fails(GSHMEM_ERR_UNSUPPORTED, "coarse-grained", add(coarse.buffer(), ones, real, sum));
  }
  barrier();
  assert_bytes(array, Bytes(80).data(), 80);
}

void a_bad_index_on_a_stream_fails_the_job(void**) {
  if (here->space != GSHMEM_SPACE_GPU) return;
  const gshmem_options_t options = solo_options();
  gshmem_job_t job = nullptr;
  void* block = nullptr;
  assert_ok(gshmem_init(&options, &job));
  assert_ok(gshmem_calloc(job, GSHMEM_SPACE_GPU, 2, sizeof(size_t), &block));
  auto* const words = static_cast<size_t*>(block);
  write_word(words, size_t{1} << 40);
  assert_ok(gshmem_get_indexed_on_stream(gshmem_default_ctx(job), words + 1, words, words, 8, 1, 0,
                                         nullptr));
  assert_fails(GSHMEM_ERR_ABORTED, "the index 1099511627776",
               gshmem_stream_synchronize(job, nullptr));
  assert_int_equal(gshmem_finalize(job), GSHMEM_ERR_ABORTED);
}

const CMUnitTest tests[] = {
    cmocka_unit_test(indexed_blocks_arrive_and_come_back),
    cmocka_unit_test(every_type_and_operation_matches_the_model),
    cmocka_unit_test(a_window_is_reached_from_end_to_end),
    cmocka_unit_test(accumulates_are_atomic_with_atomics),
    cmocka_unit_test(a_fence_orders_them_with_puts_and_signals),
    cmocka_unit_test(a_nan_wins_a_minimum_and_a_maximum),
    cmocka_unit_test(bad_input_is_refused_and_changes_nothing),
    cmocka_unit_test(a_bad_index_on_a_stream_fails_the_job),
};

}  // namespace
}  // namespace gshmem::test

int main() {
  setenv("HSA_FORCE_FINE_GRAIN_PCIE", "1", 0);  // or a PCIe card grants only coarse-grained memory
  start_test_job(nullptr);
  run_job_tests_in_each_space(gshmem::test::tests);
  return finish_test_job();
}
