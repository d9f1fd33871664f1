// Kernels that drive the NIC. The job's network is gda, and no PE maps another's memory.
#include "device/kernels/gda.hpp"

#include "device/support/nic_state.hpp"

namespace gshmem::test {
namespace {

std::vector<uint64_t> message(int pe, uint64_t round, size_t count) {
  std::vector<uint64_t> words(count);
  for (size_t i = 0; i < count; ++i) words[i] = message_word(pe, round, i);
  return words;
}

// A block on a GPU, where waves ring together. Host threads do not, and are slow in numbers.
const Crew& flooding_crew() { return crews()[crews().back().scope == Scope::block ? 0 : 3]; }

// The kernel ends without a quiet, so the host's barrier must cover its entries.
void the_counters_come_round(void** /*state*/) {
  constexpr size_t count = 1024;
  constexpr unsigned groups = 3;
  constexpr unsigned rounds = 23;
  const Symmetric<uint64_t> inboxes(groups * count);
  const uint64_t entries = entries_to(here->next);
  const uint64_t requests = proxy_requests();
  run(flooding_crew(), groups, Direct{{}, Direct::flood, inboxes, inboxes, inboxes, count, rounds});
  for (unsigned group = 0; group < groups; ++group) {
    assert_bytes(inboxes + group * count, message(here->previous, rounds, count).data(), 8 * count);
  }
  static_assert(groups * count * rounds > UINT16_MAX);
  assert_int_equal(entries_to(here->next) - entries, groups * count * rounds);
  assert_int_equal(proxy_requests(), requests);
}

void signals_follow_data_that_the_nic_reads(void** /*state*/) {
  constexpr unsigned groups = 2;
  for (const gshmem_space_t data_space : kernel_spaces) {
    for (const gshmem_space_t signal_space : kernel_spaces) {
      for (const Crew& crew : {crews()[0], crews()[2]}) {
        // More than the least message limit, or than goes inline.
        const size_t count = crew.size() == 1 && data_space == signal_space ? 140000 : 300;
        const Symmetric<uint64_t> inboxes(groups * count, data_space);
        const Symmetric<uint64_t> outboxes(groups * count, signal_space);
        const Symmetric<uint64_t> signals(2 * groups, signal_space);
        const unsigned rounds = count > 300 ? 2 : 4 + scaled(200, crew);
        run(crew, groups, Direct{{}, Direct::send, inboxes, outboxes, signals, count, rounds});
        assert_int_equal(signals.read(0), rounds);
      }
    }
  }
}

// The host's puts and a kernel's signal travel on different connections.
void a_fence_of_the_host_holds_for_later_kernels(void** /*state*/) {
  constexpr size_t count = 500;
  for (unsigned round = 0; round < scaled(50); ++round) {
    const Symmetric<uint64_t> inbox(count, kernel_spaces[round % 2]);
    const Symmetric<uint64_t> signals(2);
    const DeviceContext ctx = device_context(here->world);
    const std::vector<uint64_t> words = message(here->me, 1, count);
    assert_ok(gshmem_put(here->ctx, inbox, words.data(), 8 * count, here->next));
    assert_ok(gshmem_fence(here->ctx));
    const Direct kernel{{}, Direct::announce, inbox, inbox, signals, count, 1};
    assert_ok(try_run(here->world, ctx, crews()[0], 1, kernel));
  }
}

// A NIC answers an atomic before the new value has crossed the bus to the GPU.
void a_quiet_puts_the_hosts_atomics_in_place(void** /*state*/) {
  const Symmetric<uint64_t> wide;
  const Symmetric<uint32_t> narrow;
  const uint64_t one = 1;
  for (unsigned round = 1; round <= 100; ++round) {
    assert_ok(gshmem_atomic(here->ctx, GSHMEM_TYPE_UINT64, GSHMEM_ATOMIC_ADD, wide, &one, nullptr,
                            here->me));
    assert_ok(gshmem_quiet(here->ctx));
    assert_int_equal(wide.read(), round);
    assert_ok(gshmem_atomic(here->ctx, GSHMEM_TYPE_UINT32, GSHMEM_ATOMIC_SET, narrow, &round,
                            nullptr, here->next));
    barrier();
    assert_int_equal(narrow.read(), round);
    barrier();
  }
}

// Whether the kernel waits for the lost entry, for room behind it, or not at all.
void an_error_completion_fails_the_job(void** /*state*/) {
  if (std::getenv("TEST_SOFT_MLX5") == nullptr) skip();
  for (const auto& [task, count] : {std::pair(Direct::flood_and_quiet, size_t{20}),
                                    {Direct::flood, 5000},
                                    {Direct::flood, 20}}) {
    setenv("SOFT_MLX5_CUT_AFTER", "10", 1);
    const SpareJob job;
    auto* words = lasting_zeros<uint64_t>(job, GSHMEM_SPACE_GPU, count + 1);
    unsetenv("SOFT_MLX5_CUT_AFTER");
    const DeviceContext ctx = device_context(job.world());
    barrier();
    if (here->me == 0) {
      const Direct kernel{{}, task, words, words, words, count, 1};
      const gshmem_status_t state = try_run(job.world(), ctx, crews()[2], 1, kernel);
      assert_true(state == GSHMEM_ERR_PEER_LOST || (task == Direct::flood && count == 20));
    }
    assert_fails(
        GSHMEM_ERR_PEER_LOST, "for a kernel of PE 0, PE 1 (pid ",
        gshmem_signal_wait(gshmem_default_ctx(job), words + count, GSHMEM_CMP_EQ, 1, nullptr));
    assert_fails(GSHMEM_ERR_PEER_LOST, ") has stopped answering", gshmem_check(job));
  }
}

const Suite suite("gda", {cmocka_unit_test(the_counters_come_round),
                          cmocka_unit_test(signals_follow_data_that_the_nic_reads),
                          cmocka_unit_test(a_fence_of_the_host_holds_for_later_kernels),
                          cmocka_unit_test(a_quiet_puts_the_hosts_atomics_in_place),
                          cmocka_unit_test(an_error_completion_fails_the_job)});

}  // namespace
}  // namespace gshmem::test
