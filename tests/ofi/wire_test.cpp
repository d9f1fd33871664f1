// The ofi plugin without the engine, over loopback: on the tcp provider, or with TEST_OFI_SHIM on
// that shim. An argument is a pattern for the tests to run.
#include <csignal>
#include <cstring>
#include <numeric>

#include "wire/job.hpp"

namespace gshmem::impl::wire_test {

std::unique_ptr<Wire> open_wire(const Settings& settings, int rank, int size) {
  const auto log = [](LogLevel, const std::string&) {};
  return load_plugin<WirePlugin>("ofi", settings)
      ->open({settings, rank, size, rank, "0000:2a:00.0", log, true});
}

namespace {

bool is_shim() { return getenv("TEST_OFI_SHIM") != nullptr; }

// For the length of a test.
struct Quirk {
  explicit Quirk(const char* name) { setenv("TEST_OFI_QUIRK", name, 1); }
  Quirk(const Quirk&) = delete;
  Quirk& operator=(const Quirk&) = delete;
  ~Quirk() { unsetenv("TEST_OFI_QUIRK"); }
};

// First, since only the first load runs the libraries' constructors.
void loading_leaves_the_signal_handlers_alone(void** /*state*/) {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM}) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  assert_succeeded(Job(1).joined);
  assert_true(handlers() == before);
}

// Returns all that it has published.
Bytes join_alone(Wire& wire) {
  Bytes published;
  Bootstrap alone("test", 0, 1, [&](const void* mine, void* all, size_t bytes) {
    assert_true(published.empty());
    published.resize(bytes);
    std::memcpy(published.data(), mine, bytes);
    std::memcpy(all, mine, bytes);
  });
  wire.join(alone);
  return published;
}

void joining_takes_one_small_allgather(void** /*state*/) {
  const Settings settings = read_settings("");
  assert_in_range(join_alone(*open_wire(settings)).size(), 1, 64);
}

void a_slow_peer_is_not_lost_and_holds_up_no_other(void** /*state*/) {
  Job job(3);
  job.deliver(0, 1);
  Memory source(job.rdma(0), 1);
  const Memory target(job.rdma(1), 1);
  job[1].polls = false;
  Ticket started = 0;
  for (int refusals = 0; refusals < 100; job.until([once = 0]() mutable { return once++; })) {
    job.rdma(0).write(1, target.remote(0), source.local(0), 8, started) ? ++started : ++refusals;
  }
  assert_true(started > 0 && job[0].done.empty() && !job[0].wire->drained());
  job.deliver(0, 2);
  job[1].polls = true;
  job.until([&] { return job[0].done.size() == started; });
  job.drain();
}

void a_completed_write_is_in_place(void** /*state*/) {
  Job job(2);
  assert_int_equal(job.rdma(0).orders_writes(), !is_shim());
  constexpr size_t writes = 300;  // more than there are slots
  constexpr size_t each = 100;
  Memory source(job.rdma(0), writes * each);
  const Memory target(job.rdma(1), writes * each);
  Memory copy(job.rdma(0), writes * each);
  std::iota(source.words.begin(), source.words.end(), 1);
  size_t next = 0;
  job.until([&] {
    for (const Ticket at : job[0].done) {
      assert_memory_equal(&target.words[at], &source.words[at], each * 8);
    }
    while (next < writes * each &&
           job.rdma(0).write(1, target.remote(next), source.local(next), each * 8, next)) {
      next += each;
    }
    return job[0].done.size() == writes;
  });
  job.until([&] { return job.rdma(0).read(1, copy.local(0), target.remote(0), next * 8, next); });
  job.until([&] { return job[0].done.contains(next); });
  assert_true(copy.words == source.words);
}

// So the tests that pass behind the shim owe that to the network.
void the_shim_lets_a_message_overtake_a_write(void** /*state*/) {
  Job job(2);
  Memory source(job.rdma(0), 2);
  const Memory target(job.rdma(1), 2);
  job.until([&] {
    const uint64_t round = ++source.words[0];
    job.until([&] { return job.rdma(0).write(1, target.remote(0), source.local(0), 16, round); });
    job.deliver(0, 1);
    const bool has_overtaken = target.words[0] != round;
    job.drain();
    return has_overtaken;
  });
}

void gpu_memory_is_registered_where_the_provider_offers_it(void** /*state*/) {
  uint64_t word = 0;
  const MemoryToRegister on_gpu{&word, sizeof word, true};
  assert_int_equal(Job(1).rdma(0).register_memory(on_gpu) != nullptr, is_shim());
  const Quirk quirk("no-gpu");
  assert_null(Job(1).rdma(0).register_memory(on_gpu).get());
}

// The GPU 2a shares a switch with the second NIC.
void the_nearest_nic_is_taken_unless_others_are_named(void** /*state*/) {
  if (getenv("HWLOC_XMLFILE") == nullptr) skip();
  const Settings any = read_settings("");
  assert_string_equal(open_wire(any)->pci().c_str(), "0000:21:00.0");
  const std::string provider = any.ofi_provider;
  const Settings named = read_settings(concat("ofi_device=", provider, "2,", provider, '0'));
  assert_says(open_wire(named)->description(), {concat(provider, " on ", provider, '0').c_str()});
}

void a_device_that_does_not_exist_is_refused(void** /*state*/) {
  const Settings settings = read_settings("ofi_device=absent0");
  assert_failed({attempt([&] { open_wire(settings); })}, GSHMEM_ERR_SETTING,
                "GSHMEM_OFI_DEVICE names none of libfabric's devices: ");
}

void a_probe_that_does_not_arrive_fails_the_join(void** /*state*/) {
  const Quirk quirk("deaf");
  assert_failed(Job(2, "ofi_timeout=100ms").joined, GSHMEM_ERR_UNSUPPORTED, "got no probe from PE");
}

// Joins as PE 1 of a job whose PE 0 has published `card`, but with a secret of its own.
std::unique_ptr<Wire> join_without_secret(const Settings& settings, Bytes card) {
  card.front() ^= std::byte{1};
  Bootstrap forged("test", 1, 2, [&](const void* mine, void* all, size_t bytes) {
    std::memcpy(all, card.data(), bytes);
    std::memcpy(static_cast<std::byte*>(all) + bytes, mine, bytes);
  });
  auto wire = open_wire(settings, 1, 2);
  assert_failed({attempt([&] { wire->join(forged); })}, GSHMEM_ERR_UNSUPPORTED, "got no probe");
  return wire;
}

void a_caller_without_the_secret_is_not_heard_and_touches_nothing(void** /*state*/) {
  const Settings settings = read_settings("");
  const Settings brief = read_settings("ofi_timeout=100ms");
  Pe member;
  Pe stranger;
  member.wire = open_wire(settings);
  stranger.wire = join_without_secret(brief, join_alone(*member.wire));
  const auto until = [&](const auto& done) {
    for (const auto end = std::chrono::steady_clock::now() + 60s; !done();) {
      assert_true(std::chrono::steady_clock::now() < end);
      for (Pe* pe : {&member, &stranger}) pe->wire->poll(*pe);
    }
  };
  Rdma& rdma = *stranger.wire->rdma();
  const Memory target(*member.wire->rdma(), 1);
  const Memory other(*member.wire->rdma(), 1);
  Memory source(rdma, 1);
  source.words[0] = 7;

  // The keys travel only in the job's messages, and one tells nothing of another.
  assert_true(std::min(target.remote(0).key, other.remote(0).key) > UINT16_MAX);
  assert_true(target.remote(0).key - other.remote(0).key + UINT16_MAX > 2 * UINT16_MAX);
  until([&] { return stranger.wire->send(0, Bytes(8)); });
  until([&] { return rdma.write(0, {0, target.remote(0).key + 1}, source.local(0), 8, 1); });
  until([&] { return stranger.losses.contains(0); });
  assert_int_equal(target.words[0], 0);

  until([&] { return member.wire->send(0, Bytes(16)); });
  until([&] { return !member.inbox.empty(); });
  assert_true(member.inbox == (decltype(member.inbox){{0, {Bytes(16)}}}) && member.losses.empty());
}

void a_refused_access_loses_one_peer(void** /*state*/) {
  Job job(3);
  Memory source(job.rdma(0), 1);
  const RemoteMemory target = Memory(job.rdma(1), 1).remote(0);
  job.until([&] { return job.rdma(0).write(1, target, source.local(0), 8, 1); });
  assert_says(job.await_loss(0, 1), {" on ", "cannot complete an operation on it"});
  job.deliver(0, 2);
  job.deliver(2, 0);
  job.until([&] { return job[0].wire->drained(); });
}

void a_peer_that_takes_no_connection_is_lost(void** /*state*/) {
  const Settings brief = read_settings("ofi_timeout=100ms");
  const Settings settings = read_settings("");
  const auto deaf = open_wire(settings);
  Pe caller;
  caller.wire = join_without_secret(brief, join_alone(*deaf));
  const auto end = std::chrono::steady_clock::now() + 60s;
  while (caller.losses.empty() && std::chrono::steady_clock::now() < end) {
    caller.wire->send(0, Bytes(8));
    caller.wire->poll(caller);
    std::this_thread::sleep_for(1ms);
  }
  assert_says(caller.losses[0], {"not been able to connect to it", "GSHMEM_OFI_TIMEOUT"});
}

}  // namespace
}  // namespace gshmem::impl::wire_test

int main(int argc, char** argv) {
  using namespace gshmem::impl::wire_test;
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  const CMUnitTest on_all[] = {
      cmocka_unit_test(loading_leaves_the_signal_handlers_alone),
      cmocka_unit_test(joining_takes_one_small_allgather),
      cmocka_unit_test(messages_arrive_in_order_when_all_connect_at_once),
      cmocka_unit_test(a_slow_peer_is_not_lost_and_holds_up_no_other),
      cmocka_unit_test(a_completed_write_is_in_place),
      cmocka_unit_test(atomics_from_all_pes_count_once_each),
      cmocka_unit_test(gpu_memory_is_registered_where_the_provider_offers_it),
      cmocka_unit_test(a_device_that_does_not_exist_is_refused),
      cmocka_unit_test(a_refused_access_loses_one_peer),
  };
  const CMUnitTest on_tcp[] = {
      cmocka_unit_test(a_message_wakes_a_sleeper),
      cmocka_unit_test(a_caller_without_the_secret_is_not_heard_and_touches_nothing),
      cmocka_unit_test(a_peer_that_takes_no_connection_is_lost),
  };
  const CMUnitTest on_shim[] = {
      cmocka_unit_test(the_shim_lets_a_message_overtake_a_write),
      cmocka_unit_test(the_nearest_nic_is_taken_unless_others_are_named),
      cmocka_unit_test(a_probe_that_does_not_arrive_fails_the_join),
  };
  const int failed = cmocka_run_group_tests(on_all, nullptr, nullptr);
  return failed + (is_shim() ? cmocka_run_group_tests(on_shim, nullptr, nullptr)
                             : cmocka_run_group_tests(on_tcp, nullptr, nullptr));
}
