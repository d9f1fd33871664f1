#include <array>
#include <deque>
#include <gshmem/host/ipc.hpp>

#include "ipc/suite.hpp"

namespace gshmem::test {
namespace {

constexpr size_t size = 4096;

bool reaches(int pe) {
  return gshmem_team_translate(here->world, pe, gshmem_shared_team(here->job)) >= 0;
}
int exporters() { return gshmem_team_n_pes(gshmem_shared_team(here->job)) - 1; }

// Checks 16 bytes of one buffer of every PE.
void expect_all(const IpcAddresses& all, size_t index, uint64_t round, size_t offset = 0) {
  for (int pe = 0; pe < here->n_pes; ++pe) {
    const void* address = all.get<void>(pe, index);
    assert_int_equal(address != nullptr, reaches(pe));
    if (address != nullptr) assert_bytes(address, &pattern(pe, size, round)[offset], 16);
  }
}

IpcAddresses exchanged(const OwnMemory& memory) {
  return ipc_exchange(here->world, {{memory.data(), size}});
}

void exchange_gives_every_view_and_imports_once(void** /*state*/) {
  const Filled first(size, 1);
  const Filled second(size, 2);
  const ImportWatch imports;
  // The longer list does not fit a header.
  for (const size_t count : {4, 40, 4}) {
    std::vector<IpcBuffer> buffers;
    buffers.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      buffers.emplace_back((i % 2 == 0 ? first : second).data() + count * i, 16 + here->me);
    }
    const IpcAddresses all = ipc_exchange(here->world, buffers);
    for (size_t i = 0; i < count; ++i) {
      expect_all(all, i, 1 + i % 2, count * i);
      assert_ptr_equal(all.get<void>(here->me, i), buffers[i].data);
    }
    imports.expect(2, 2, exporters());
  }
  ipc_forget(here->world);
  imports.expect(2, 0, exporters());
}

void exchange_takes_absent_buffers(void** /*state*/) {
  const Filled memory(size);
  unsigned char* if_odd = here->me % 2 == 1 ? memory.data() : nullptr;
  const IpcAddresses all = ipc_exchange(here->world, {{}, {memory.data(), 0}, {if_odd, size}});
  for (int pe = 0; pe < here->n_pes; ++pe) {
    assert_null(all.get<void>(pe, 0));
    assert_null(all.get<void>(pe, 1));
    assert_int_equal(all.get<void>(pe, 2) != nullptr, pe % 2 == 1 && reaches(pe));
  }
  assert_ok(gshmem_ipc_exchange(here->world, nullptr, nullptr, 0, nullptr));
  ipc_forget(here->world);
}

void exchange_sees_new_buffers_and_drops_freed_ones(void** /*state*/) {
  const ImportWatch imports;
  std::optional<Filled> memory;
  uint64_t round = 0;
  // Equal sizes get the same address.
  for (const size_t bytes : {size, size, size << 9, size << 9, 3 * size}) {
    memory.emplace(bytes, ++round);
    expect_all(exchanged(*memory), 0, round);
    imports.expect(round, 1, exporters());
  }
  ipc_forget(here->world);
}

void exchange_keeps_the_latest_allocations_within_its_limit(void** /*state*/) {
  std::deque<Filled> memories;
  for (size_t i = 0; i < cache_limit + 2; ++i) memories.emplace_back(size, i);
  const ImportWatch imports;
  const IpcAddresses oldest = exchanged(memories[0]);
  for (size_t i = 1; i < cache_limit; ++i) exchanged(memories[i]);
  expect_all(oldest, 0, 0);
  exchanged(memories[0]);
  exchanged(memories[cache_limit]);
  expect_all(oldest, 0, 0);
  imports.expect(cache_limit + 1, cache_limit, exporters());
  expect_all(exchanged(memories[1]), 0, 1);
  imports.expect(cache_limit + 2, cache_limit, exporters());

  std::vector<IpcBuffer> too_many;
  too_many.reserve(memories.size());
  for (const Filled& memory : memories) too_many.emplace_back(memory.data(), size);
  const IpcAddresses all = ipc_exchange(here->world, too_many);
  for (size_t i = 0; i < memories.size(); ++i) expect_all(all, i, i);
  exchanged(memories[0]);
  imports.expect(cache_limit + 4, cache_limit, exporters());
  ipc_forget(here->world);
}

void exchange_keeps_every_live_allocation_by_default(void** /*state*/) {
  std::deque<Filled> memories;
  const OtherJob job;
  std::vector<IpcAddresses> results;
  for (uint64_t round = 0; round < 70; ++round) {
    const Filled& memory = memories.emplace_back(size, round);
    results.push_back(ipc_exchange(gshmem_world(job), {{memory.data(), size}}));
  }
  for (size_t round = 0; round < results.size(); ++round) expect_all(results[round], 0, round);
}

// Each round has other offsets, so a slot that a fast PE overwrote would show.
void exchange_keeps_rounds_apart_when_pes_drift(void** /*state*/) {
  const Filled memory(size);
  const IpcAddresses starts = exchanged(memory);
  IpcAddresses all;
  Random random{static_cast<uint64_t>(here->me)};
  for (size_t round = 0; round < 300; ++round) {
    if (random.one_in(20)) dawdle(200);
    all.exchange(here->world, {{memory.data() + round + here->me, 1}});
    for (int pe = 0; pe < here->n_pes; ++pe) {
      if (reaches(pe)) assert_ptr_equal(all.get<char>(pe), starts.get<char>(pe) + round + pe);
    }
  }
  ipc_forget(here->world);
}

void exchange_shares_mappings_between_teams(void** /*state*/) {
  const Filled memory(size);
  const int last = here->n_pes - 1;
  gshmem_team_t reversed = nullptr;
  assert_ok(gshmem_team_split_strided(here->world, last, -1, here->n_pes, &reversed));
  const ImportWatch imports;
  const IpcAddresses all = exchanged(memory);
  const IpcAddresses backwards = ipc_exchange(reversed, {{memory.data(), size}});
  for (int pe = 0; pe <= last; ++pe) {
    assert_ptr_equal(all.get<void>(pe), backwards.get<void>(last - pe));
  }
  ipc_forget(here->world);
  expect_all(all, 0, 0);
  assert_ok(gshmem_team_destroy(reversed));
  imports.expect(1, 0, exporters());
}

void exchange_fails_alike_on_all_and_goes_on(void** /*state*/) {
  const Filled memory(size);
  const OwnMemory managed(size, OwnKind::managed);
  const bool culprit = here->me == here->n_pes - 1;
  std::vector<void*> addresses(2 * here->n_pes, memory.data());
  const auto exchange = [&](void* second, size_t second_bytes, size_t count = 2) {
    const std::array<void*, 2> buffers{memory.data(), culprit ? second : nullptr};
    const std::array<size_t, 2> bytes{size, second_bytes};
    return gshmem_ipc_exchange(here->world, buffers.data(), bytes.data(), culprit ? count : 2,
                               addresses.data());
  };
  for (int known = 0; known < 2; ++known) {
    assert_fails(GSHMEM_ERR_UNSUPPORTED, "is managed memory", exchange(managed.data(), 8));
    for (const void* address : addresses) assert_null(address);
    assert_fails(GSHMEM_ERR_ARGUMENT, "buffer 1: ", exchange(addresses.data(), 8));
    assert_fails(GSHMEM_ERR_ARGUMENT, "run over the end", exchange(memory.data() + 1, size));
    assert_fails(GSHMEM_ERR_ARGUMENT, "address space", exchange(nullptr, 0, SIZE_MAX));
    if (here->n_pes > 1) assert_fails(GSHMEM_ERR_MISMATCH, "the count", exchange(nullptr, 0, 1));
    expect_all(exchanged(memory), 0, 0);
  }
  assert_fails(GSHMEM_ERR_ARGUMENT, "buffers is NULL",
               gshmem_ipc_exchange(here->world, nullptr, &size, 1, addresses.data()));
  assert_fails(GSHMEM_ERR_ARGUMENT, "addresses is NULL",
               gshmem_ipc_exchange(here->world, addresses.data(), &size, 1, nullptr));
  ipc_forget(here->world);
}

}  // namespace

void run_exchange_tests() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(exchange_gives_every_view_and_imports_once),
      cmocka_unit_test(exchange_takes_absent_buffers),
      cmocka_unit_test(exchange_sees_new_buffers_and_drops_freed_ones),
      cmocka_unit_test(exchange_keeps_the_latest_allocations_within_its_limit),
      cmocka_unit_test(exchange_keeps_every_live_allocation_by_default),
      cmocka_unit_test(exchange_keeps_rounds_apart_when_pes_drift),
      cmocka_unit_test(exchange_shares_mappings_between_teams),
      cmocka_unit_test(exchange_fails_alike_on_all_and_goes_on)};
  run_job_tests(tests);
}

}  // namespace gshmem::test
