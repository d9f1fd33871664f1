// Atomics and accumulates under contention from every group of every PE.
#include "device/kernels/atomics.hpp"
#include "device/kernels/irregular.hpp"
#include "device/support/run.hpp"

namespace gshmem::test {
namespace {

unsigned groups_of(const Crew& crew) { return crew.scope == Scope::thread ? 12 : 3; }

template <class T>
class TicketOffice {
 public:
  explicit TicketOffice(unsigned tickets)
      : tickets_(tickets), drawn_(tickets + 1), displaced_(tickets + 1) {
    words_.write({first_ticket<T>, 0, 0, 0, 0});
  }

  operator Tickets<T>() const { return {words_, drawn_, displaced_}; }

  // Each ticket was drawn once, and each value but the last swapped out once.
  void verify() const {
    if (here->me != here->n_pes - 1) return;
    const Contended<T> words = words_.read();
    assert_true(words.added == first_ticket<T> + static_cast<T>(tickets_));
    assert_true(words.compared == words.won && words.won > 0);
    assert_true(words.bits == 0);
    std::vector<uint32_t> once(tickets_ + 1, 1);
    assert_bytes(drawn_, once.data(), tickets_ * sizeof once[0]);
    once.at(static_cast<size_t>(words.swapped)) = 0;
    assert_bytes(displaced_, once.data(), once.size() * sizeof once[0]);
  }

 private:
  unsigned tickets_;
  Symmetric<Contended<T>> words_;
  Symmetric<uint32_t> drawn_;
  Symmetric<uint32_t> displaced_;
};

void no_update_is_lost_or_repeated(void** /*state*/) {
  for (const Crew& crew : crews()) {
    const unsigned rounds = scaled(100, crew);
    const unsigned tickets = rounds * groups_of(crew) * here->n_pes;
    const TicketOffice<uint32_t> narrow(tickets);
    const TicketOffice<int64_t> wide(tickets);
    const TicketOffice<float> single(tickets);
    const TicketOffice<double> precise(tickets);
    run(crew, groups_of(crew), Atomics{{}, narrow, wide, single, precise, rounds});
    narrow.verify();
    wide.verify();
    single.verify();
    precise.verify();
  }
}

void fences_make_a_lock_of_atomics(void** /*state*/) {
  for (const Crew& crew : crews()) {
    const unsigned rounds = scaled(50, crew);
    const unsigned n_counters = crew.size() + 1;
    const Symmetric<uint32_t> lock;
    const Symmetric<uint32_t> counters(n_counters);
    run(crew, groups_of(crew), Locked{{}, lock, counters, n_counters, rounds});
    const unsigned total = here->me == 0 ? rounds * groups_of(crew) * here->n_pes : 0;
    const std::vector<uint32_t> expected(n_counters, total);
    assert_bytes(counters, expected.data(), n_counters * sizeof expected[0]);
  }
}

void scattered_elements_all_arrive(void** /*state*/) {
  // More than a slot of the proxy holds, unless each element is an atomic of the NIC's.
  const size_t count = gshmem_has_cpu_atomics(here->job) != 0 ? 601 : 13;
  constexpr unsigned groups = 2;
  const int all_groups = static_cast<int>(groups) * here->n_pes;
  std::vector<size_t> indices(count);
  std::vector<int32_t> values(2 * count);
  std::vector<int32_t> placed(2 * count);
  std::vector<int32_t> summed(2 * count);
  std::vector<int8_t> lowest(count);
  for (size_t i = 0; i < 2 * count; ++i) {
    const size_t place = 2 * (indices[i / 2] = i / 2 * 7 % count) + i % 2;
    placed[place] = values[i] = 37 * static_cast<int>(i) - 500;
    summed[place] = all_groups * values[i];
    if (i < count) lowest[count - 1 - i] = std::min<int8_t>(0, static_cast<int8_t>(values[i]));
  }
  const Local<size_t> own_indices(indices);
  const Local<int32_t> own_values(values);
  for (const Crew& crew : crews()) {
    const Local<int32_t> fetched(std::vector<int32_t>(2 * count * groups));
    const Symmetric<int32_t> rows(2 * count * groups);
    const Symmetric<int32_t> sums(2 * count);
    const Symmetric<int8_t> least(count);
    const Symmetric<double> extremes(2);
    const Symmetric<Complex<float>> total;
    run(crew, groups,
        Scatters{{}, own_indices, count, own_values, rows, fetched, sums, least, extremes, total});
    assert_bytes(rows + 2 * count * (groups - 1), placed.data(), placed.size() * sizeof placed[0]);
    if (here->me != here->n_pes - 1) continue;
    assert_bytes(sums, summed.data(), summed.size() * sizeof summed[0]);
    assert_bytes(least, lowest.data(), count);
    assert_true(extremes.read(0) == -all_groups && extremes.read(1) == all_groups);
    assert_true(total.read().re == all_groups && total.read().im == -2 * all_groups);
  }
}

const Suite suite("atomics", {cmocka_unit_test(no_update_is_lost_or_repeated),
                              cmocka_unit_test(fences_make_a_lock_of_atomics),
                              cmocka_unit_test(scattered_elements_all_arrive)});

}  // namespace
}  // namespace gshmem::test
