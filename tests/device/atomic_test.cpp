// Atomics under contention from every group of every PE.
#include "device/kernels/atomics.hpp"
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

const Suite suite("atomics", {cmocka_unit_test(no_update_is_lost_or_repeated),
                              cmocka_unit_test(fences_make_a_lock_of_atomics)});

}  // namespace
}  // namespace gshmem::test
