// Collectives in kernels, against a serial reference.
#include <memory>

#include "device/kernels/signals.hpp"
#include "device/support/plan.hpp"

namespace gshmem::test {
namespace {

using Team =
    std::unique_ptr<gshmem_team,
                    decltype([](gshmem_team_t team) { assert_ok(gshmem_team_destroy(team)); })>;

Team world_backwards() {
  gshmem_team_t team = nullptr;
  assert_ok(gshmem_team_split_strided(here->world, here->n_pes - 1, -1, here->n_pes, &team));
  return Team(team);
}

detail::TeamMemory* memory_of(const Team& team) {
  return detail::bit_cast<detail::Handle>(device_context(team.get())).memory;
}

template <class T>
T read_from(const T* place) {
  T value{};
  copy_bytes(&value, place, sizeof value);
  return value;
}

void run_barriers(gshmem_team_t team, const Crew& crew, unsigned rounds) {
  const Symmetric<uint64_t> slots(size_t{2} * here->n_pes);
  assert_ok(try_run(team, device_context(team), crew, 1, Barriers{slots, rounds}));
  assert_int_equal(slots.read(rounds % 2 * gshmem_team_n_pes(team)), rounds);
}

void barriers_order_stores(void** /*state*/) {
  for (const Crew& crew : crews()) run_barriers(here->world, crew, 3 + scaled(500, crew));
}

void moves_match_the_reference(void** /*state*/) { run_random_cases<Moves>(100); }

void reductions_match_the_reference(void** /*state*/) { run_random_cases<Reductions>(100); }

// A lone thread reduces a few elements as packs, and a larger group one by one.
void pes_may_differ_in_their_groups(void** /*state*/) {
  const std::vector<Signature> signatures = Reductions::signatures();
  std::vector<Case> cases(scaled(100));
  for (size_t i = 0; i < cases.size(); ++i) cases[i] = {i % signatures.size(), Size::tiny};
  Plan plan(here->world, signatures, cases, 0);
  run_plan<Reductions>(here->me % 2 == 0 ? crews().back() : crews().front(), plan);
}

template <class Kernel>
void run_in_chunks() {
  const std::vector<Signature> signatures = Kernel::signatures();
  std::vector<Case> cases;
  cases.reserve(signatures.size());
  for (size_t i = 0; i < scaled(signatures.size()); ++i) {
    cases.push_back({i % signatures.size(), Size::many_chunks});
  }
  Plan plan(here->world, signatures, cases, 0);
  run_plan<Kernel>(crews().back(), plan);
}

void buffers_may_be_larger_than_the_stage(void** /*state*/) {
  run_in_chunks<Moves>();
  run_in_chunks<Reductions>();
}

template <class Kernel>
void run_at_once(const Crew& crew, const Team& row, const Team& column) {
  const std::vector<Signature> signatures = Kernel::signatures();
  const std::vector<Case> cases = random_cases(signatures.size(), scaled(24, crew), crew.size());
  Plan across(row.get(), signatures, cases, 1);
  Plan down(column.get(), signatures, cases, 2);
  across.prepare();
  down.prepare();
  run(crew, 2, Kernel{{}, {across.script(), down.script()}});
  across.verify(crew.name);
  down.verify(crew.name);
}

void teams_run_collectives_at_once(void** /*state*/) {
  gshmem_team_t across = nullptr;
  gshmem_team_t down = nullptr;
  const int width = here->n_pes > 4 ? 3 : 2;
  assert_ok(gshmem_team_split_2d(world_backwards().get(), width, &across, &down));
  const Team row(across);
  const Team column(down);
  const DeviceContext ctx = device_context(down);
  assert_int_equal(ctx.my_pe(), (here->n_pes - 1 - here->me) / width);
  assert_int_equal(ctx.n_pes(), gshmem_team_n_pes(down));
  for (const Crew& crew : crews()) {
    // The two groups would be threads of one wave, which must not wait for each other.
    if (crew.scope == Scope::thread) continue;
    run_at_once<Moves>(crew, row, column);
    run_at_once<Reductions>(crew, row, column);
  }
}

// The buffers still hold the packets of the first two exchanges when their numbers come back.
void packet_epochs_wrap_around(void** /*state*/) {
  const Team team = world_backwards();
  if (detail::bit_cast<detail::Handle>(device_context(team.get())).flat == 0) return;
  uint32_t* epoch = &memory_of(team)->state.packet_epoch;
  const Case full{0, Size::most_packets};
  Plan two(team.get(), Reductions::signatures(), {full, full}, 1);
  Plan one(team.get(), Reductions::signatures(), {{0, Size::tiny}}, 2);
  for (const Crew& crew : {crews().front(), crews().back()}) {
    run_plan<Reductions>(crew, two);
    assert_int_equal(read_from(epoch), 2);
    const uint32_t last_but_one = UINT32_MAX - 1;
    copy_bytes(epoch, &last_but_one, sizeof last_but_one);
    run_plan<Reductions>(crew, one);
    if (here->me == 0) dawdle(20000);
  }
  run_plan<Reductions>(crews().back(), two);
}

void sixteen_bit_floats_round_to_even(void** /*state*/) {
  if (here->me != 0) return;
  assert_ok(try_run(here->world, device_context(here->world), crews().back(), 1, Rounding{}));
}

const Suite suite("collectives", {cmocka_unit_test(barriers_order_stores),
                                  cmocka_unit_test(sixteen_bit_floats_round_to_even),
                                  cmocka_unit_test(moves_match_the_reference),
                                  cmocka_unit_test(reductions_match_the_reference),
                                  cmocka_unit_test(pes_may_differ_in_their_groups),
                                  cmocka_unit_test(buffers_may_be_larger_than_the_stage),
                                  cmocka_unit_test(teams_run_collectives_at_once),
                                  cmocka_unit_test(packet_epochs_wrap_around)});

}  // namespace
}  // namespace gshmem::test
