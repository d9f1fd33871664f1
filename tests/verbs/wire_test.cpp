// The verbs plugin without the engine, on the machine's RDMA devices. One thread plays all PEs.
// An argument is a pattern for the tests to run. Tests of a cut link need the commands in
// TEST_CUT_LINK and TEST_MEND_LINK.
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <numeric>

#include "wire/job.hpp"

namespace gshmem::impl::wire_test {

std::unique_ptr<Wire> open_wire(const Settings& settings, int rank, int size) {
  return load_plugin<WirePlugin>("verbs", settings)
      ->open({settings, rank, size, rank, "", [](LogLevel, const std::string&) {}});
}

namespace {

void a_slow_peer_is_not_lost_and_holds_up_no_other(void** /*state*/) {
  Job job(3, "verbs_timeout=1s");
  job.deliver(0, 1);
  job[1].polls = false;
  size_t sent = 1;
  const auto end = std::chrono::steady_clock::now() + 2s;
  job.until([&] {
    const bool taken = job[0].wire->send(1, Bytes(300));
    sent += taken ? 1 : 0;
    return !taken && std::chrono::steady_clock::now() > end;
  });
  assert_in_range(sent, 2, 400);
  job.send(0, 2, Bytes(300));
  job.until([&] { return job[2].inbox[0].size() == 1; });
  assert_false(job[0].wire->drained());
  job[1].polls = true;
  job.until([&] { return job[1].inbox[0].size() == sent; });
  job.drain();
}

void writes_precede_later_messages_and_reads(void** /*state*/) {
  Job job(2);
  for (const bool on_gpu : {false, true}) {
    constexpr size_t small = 150;  // more than a send queue holds
    constexpr size_t total = 8192;
    Memory source(job.rdma(0), total, on_gpu);
    Memory target(job.rdma(1), total, on_gpu);
    Memory copy(job.rdma(0), total);
    std::iota(source.words.begin(), source.words.end(), 1);
    job[0].done.clear();
    const auto write = [&](size_t at, size_t words) {
      job.until(
          [&] { return job.rdma(0).write(1, target.remote(at), source.local(at), words * 8, at); });
    };
    for (size_t i = 0; i < small; ++i) write(i, 1);
    write(small, total / 2 - small);
    job.deliver(0, 1);
    assert_memory_equal(target.words.data(), source.words.data(), total / 2 * 8);

    write(total / 2, total / 2);
    job.until(
        [&] { return job.rdma(0).read(1, copy.local(0), target.remote(0), total * 8, total); });
    job.until([&] { return job[0].done.size() == small + 3; });
    assert_true(copy.words == source.words);
    job.drain();
  }
}

void a_misaligned_atomic_is_refused(void** /*state*/) {
  Job job(2);
  if (!job.rdma(0).has_atomics()) skip();
  const Memory word(job.rdma(0), 2);
  Memory old(job.rdma(1), 1);
  const RemoteMemory askew{word.remote(0).address + 4, word.remote(0).key};
  assert_failed({attempt([&] { job.rdma(1).fetch_add(0, askew, 1, old.local(0), 0); })},
                GSHMEM_ERR_ARGUMENT, "aligned");
}

void fault_a_peer_that_ended_is_lost_and_the_rest_go_on(void** /*state*/) {
  Job job(3, "verbs_timeout=1s");
  job.deliver(0, 1);
  job.drain();
  job[1].wire.reset();
  job.send(0, 1, Bytes(300));
  // The next poll then finds the failed request and the peer's notice together.
  std::this_thread::sleep_for(50ms);
  assert_says(job.await_loss(0, 1), {" port ", "the peer at GID ", "has closed its connections"});
  job.send(2, 1, Bytes(8));
  assert_says(job.await_loss(2, 1), {"request to connect", "GSHMEM_VERBS_TIMEOUT"});
  job.deliver(0, 2);
  job.deliver(2, 0);
}

void fault_a_refused_access_loses_one_peer(void** /*state*/) {
  Job job(3);
  Memory source(job.rdma(0), 512);
  const Memory target(job.rdma(1), 8);
  job.until([&] { return job.rdma(0).write(1, target.remote(0), source.local(0), 4096, 1); });
  assert_says(job.await_loss(0, 1), {"remote access error"});
  job.deliver(0, 2);
}

void fault_a_cut_link_is_named(void** /*state*/) {
  const char* cut = getenv("TEST_CUT_LINK");
  const char* mend = getenv("TEST_MEND_LINK");
  if (cut == nullptr || mend == nullptr) skip();
  Job job(2, "verbs_timeout=1s");
  job.deliver(0, 1);
  job.drain();
  assert_int_equal(std::system(cut), 0);
  job.send(0, 1, Bytes(8));
  const std::string reason = job.await_loss(0, 1);
  // A job that starts now moves to one port, unless each PE is told its device.
  Job moved(2, "verbs_gid_index=1");
  const UniqueId id = local_id();
  const Outcomes bound = on_pes(2, [&](int rank) {
    const std::string port = job[rank].wire->description();
    const std::string options = "verbs_gid_index=1\nverbs_device=" + port.substr(0, port.find(' '));
    const Settings settings = read_settings(options);
    open_wire(settings, rank, 2)->join(*open_id(id, rank, 2));
  });
  assert_int_equal(std::system(mend), 0);
  assert_says(reason, {"a link is down", "GSHMEM_VERBS_TIMEOUT"});
  assert_succeeded(moved.joined);
  moved.deliver(0, 1);
  assert_failed(bound, GSHMEM_ERR_UNSUPPORTED, ") cannot reach PE ");
  print_message("%s\n", bound[0]->what());
}

void fault_settings_that_name_nothing_are_refused(void** /*state*/) {
  for (const auto& [options, text] : {std::pair{"verbs_device=absent_0", "is not named"},
                                      {"verbs_gid_index=250", "no such GID; it has 0 ("}}) {
    const Settings settings = read_settings(options);
    assert_failed({attempt([&] { open_wire(settings); })}, GSHMEM_ERR_SETTING, text);
  }
}

// The software mlx5 has no kernel behind it.
bool pins_nothing() { return getenv("TEST_SOFT_MLX5") != nullptr; }

void fault_memory_that_cannot_be_pinned_is_declined(void** /*state*/) {
  if (pins_nothing()) skip();
  Job job(1);
  void* page = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_null(job.rdma(0).register_memory({page, 4096, true}).get());
  assert_null(job.rdma(0).register_memory({page, 4096, true, STDERR_FILENO}).get());
  assert_null(job.rdma(0).register_memory({page, 4096}).get());
  munmap(page, 4096);
}

// For good, so this test is the last.
void fault_a_low_memlock_limit_is_named(void** /*state*/) {
  if (pins_nothing()) skip();
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  assert_int_equal(syscall(SYS_capset, &header, none.data()), 0);
  const auto limit_to = [](rlim_t bytes) {
    const rlimit limit{bytes, bytes};
    assert_int_equal(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
  };
  {
    limit_to(4 << 20);
    Job job(1);
    assert_succeeded(job.joined);
    assert_failed({attempt([&] { Memory(job.rdma(0), 1 << 20); })}, GSHMEM_ERR_NO_MEMORY,
                  "cannot register 8 MiB of memory");
    job.deliver(0, 0);
  }
  limit_to(64 << 10);
  assert_failed(Job(1).joined, GSHMEM_ERR_NO_MEMORY,
                "may lock 64 KiB in all, so raise its memlock");
}

}  // namespace
}  // namespace gshmem::impl::wire_test

int main(int argc, char** argv) {
  using namespace gshmem::impl;
  using namespace gshmem::impl::wire_test;
  const Settings settings = read_settings("");
  if (const Outcome failure = attempt([&] { open_wire(settings); })) {
    print_message("%s\n", failure->what());
    return failure->status() == GSHMEM_ERR_UNSUPPORTED ? exit_skipped : 1;
  }
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  const CMUnitTest tests[] = {
      cmocka_unit_test(messages_arrive_in_order_when_all_connect_at_once),
      cmocka_unit_test(a_slow_peer_is_not_lost_and_holds_up_no_other),
      cmocka_unit_test(writes_precede_later_messages_and_reads),
      cmocka_unit_test(atomics_from_all_pes_count_once_each),
      cmocka_unit_test(a_misaligned_atomic_is_refused),
      cmocka_unit_test(a_message_wakes_a_sleeper),
      cmocka_unit_test(fault_a_peer_that_ended_is_lost_and_the_rest_go_on),
      cmocka_unit_test(fault_a_refused_access_loses_one_peer),
      cmocka_unit_test(fault_a_cut_link_is_named),
      cmocka_unit_test(fault_settings_that_name_nothing_are_refused),
      cmocka_unit_test(fault_memory_that_cannot_be_pinned_is_declined),
      cmocka_unit_test(fault_a_low_memlock_limit_is_named),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
