// The verbs plugin without the engine, on the machine's RDMA devices. One thread plays all PEs.
// An argument is a pattern for the tests to run. Tests of a cut link need the commands in
// TEST_CUT_LINK and TEST_MEND_LINK.
#include "transport/network/wire.hpp"

#include <linux/capability.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <numeric>
#include <set>
#include <thread>

#include "support/plugin.hpp"
// Last, for CMocka's macros.
#include "bootstrap/threads.hpp"

namespace gshmem::impl {
namespace {

using namespace std::chrono_literals;
using Bytes = std::vector<std::byte>;
using Words = std::vector<uint64_t>;

std::unique_ptr<Wire> open_wire(const Settings& settings, int rank = 0, int size = 1) {
  return load_plugin<WirePlugin>("verbs", settings)
      ->open({settings, rank, size, rank, "", [](LogLevel, const std::string&) {}});
}

void assert_says(const std::string& text, std::initializer_list<const char*> parts) {
  for (const char* part : parts) {
    if (text.find(part) == std::string::npos) fail_msg("\"%s\" lacks \"%s\"", text.c_str(), part);
  }
}

struct Pe final : Listener {
  void received(int pe, std::span<const std::byte> message) override {
    inbox[pe].emplace_back(message.begin(), message.end());
  }
  void completed(Ticket ticket) override { assert_true(done.insert(ticket).second); }
  void lost(int pe, const std::string& reason) override {
    assert_true(losses.emplace(pe, reason).second);
  }

  std::unique_ptr<Wire> wire;
  bool polls = true;
  std::map<int, std::vector<Bytes>> inbox;
  std::set<Ticket> done;
  std::map<int, std::string> losses;
};

class Job {
 public:
  explicit Job(int size, const char* options = "") : settings_(read_settings(options)), pes_(size) {
    const UniqueId id = local_id();
    joined = on_pes(size, [&](int rank) {
      pes_[rank].wire = open_wire(settings_, rank, size);
      pes_[rank].wire->join(*open_id(id, rank, size));
    });
  }

  Pe& operator[](int rank) { return pes_[rank]; }
  Rdma& rdma(int rank) { return *pes_[rank].wire->rdma(); }

  void until(const std::function<bool()>& done) {
    const auto end = std::chrono::steady_clock::now() + 60s;
    while (!done()) {
      for (Pe& pe : pes_) {
        if (pe.wire && pe.polls) pe.wire->poll(pe);
      }
      if (std::chrono::steady_clock::now() > end) fail_msg("no progress; %s", losses().c_str());
      std::this_thread::yield();
    }
  }

  void send(int from, int to, const Bytes& message) {
    until([&] { return pes_[from].wire->send(to, message); });
  }
  void deliver(int from, int to) {
    const size_t before = pes_[to].inbox[from].size();
    send(from, to, Bytes(8));
    until([&] { return pes_[to].inbox[from].size() > before; });
  }
  void drain() {
    until([&] { return std::ranges::all_of(pes_, [](Pe& pe) { return pe.wire->drained(); }); });
    if (!losses().empty()) fail_msg("%s", losses().c_str());
  }
  const std::string& await_loss(int rank, int peer) {
    until([&] { return pes_[rank].losses.contains(peer); });
    print_message("%s\n", pes_[rank].losses[peer].c_str());
    return pes_[rank].losses[peer];
  }

  Outcomes joined;

 private:
  std::string losses() {
    std::string text;
    for (const Pe& pe : pes_) {
      for (const auto& loss : pe.losses) text += loss.second + '\n';
    }
    return text;
  }

  Settings settings_;
  std::deque<Pe> pes_;
};

struct Memory {
  // Host memory that is said to be a GPU's takes the path of peer memory.
  Memory(Rdma& rdma, size_t count, bool on_gpu = false)
      : words(count), registration(rdma.register_memory({words.data(), count * 8, on_gpu})) {
    assert_non_null(registration.get());
  }
  LocalMemory local(size_t word) { return {registration.get(), &words[word]}; }
  [[nodiscard]] RemoteMemory remote(size_t word) const {
    return {registration->remote().address + word * 8, registration->remote().key};
  }

  Words words;
  std::unique_ptr<Registration> registration;
};

Bytes message_of(int from, int to, size_t number) {
  constexpr std::array<size_t, 7> sizes{8, 24, 256, 257, 40, 1025, 8};
  Bytes message(number % 50 == 1 ? 8192 : sizes[number % sizes.size()]);
  for (size_t i = 0; i < message.size(); ++i) {
    message[i] = static_cast<std::byte>(from * 7 + to * 31 + number + i / 3);
  }
  return message;
}

void messages_arrive_in_order_when_all_connect_at_once(void** /*state*/) {
  constexpr int size = 3;
  constexpr size_t count = 80;
  Job job(size);
  assert_succeeded(job.joined);
  print_message("%s\n%s\n", job[0].wire->description().c_str(), job[1].wire->description().c_str());
  std::array<size_t, size * size> sent{};
  job.until([&] {
    bool all = true;
    for (int pair = 0; pair < size * size; ++pair) {
      const auto [from, to] = std::div(pair, size);
      size_t& next = sent[pair];
      while (next < count && job[from].wire->send(to, message_of(from, to, next))) ++next;
      all &= job[to].inbox[from].size() == count;
    }
    return all;
  });
  job.drain();
  for (int pair = 0; pair < size * size; ++pair) {
    const auto [from, to] = std::div(pair, size);
    assert_int_equal(job[to].inbox[from].size(), count);
    for (size_t i = 0; i < count; ++i)
      assert_true(job[to].inbox[from][i] == message_of(from, to, i));
  }
}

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

void atomics_from_all_pes_count_once_each(void** /*state*/) {
  constexpr int size = 3;
  constexpr size_t each = 40;  // more than a queue pair has in flight
  Job job(size);
  if (!job.rdma(0).has_atomics()) skip();
  Memory word(job.rdma(0), 2);
  std::deque<Memory> old;
  for (int pe = 0; pe < size; ++pe) old.emplace_back(job.rdma(pe), each);
  for (size_t i = 0; i < each * size; ++i) {
    const int pe = i % size;
    job.until(
        [&] { return job.rdma(pe).fetch_add(0, word.remote(0), 1, old[pe].local(i / size), i); });
  }
  job.drain();
  std::set<uint64_t> seen;
  for (const Memory& one : old) seen.insert(one.words.begin(), one.words.end());
  assert_true(seen.size() == each * size && word.words[0] == each * size);

  for (const uint64_t expected : {uint64_t{0}, each * size}) {
    assert_true(job.rdma(1).compare_swap(0, word.remote(0), expected, expected + 1000,
                                         old[1].local(0), expected + 1000));
    job.drain();
    assert_int_equal(old[1].words[0], each * size);
  }
  assert_int_equal(word.words[0], each * size + 1000);

  const RemoteMemory askew{word.remote(0).address + 4, word.remote(0).key};
  assert_failed({attempt([&] { job.rdma(1).fetch_add(0, askew, 1, old[1].local(0), 0); })},
                GSHMEM_ERR_ARGUMENT, "aligned");
}

void a_message_wakes_a_sleeper(void** /*state*/) {
  Job job(2);
  job.deliver(0, 1);
  job.drain();
  for (int round = 0; round < 2; ++round) {
    pollfd sleeper{job[1].wire->arm(), POLLIN, 0};
    assert_int_equal(poll(&sleeper, 1, 0), 0);
    assert_true(job[0].wire->send(1, Bytes(8)));
    assert_int_equal(poll(&sleeper, 1, 20000), 1);
    job.until([&] { return job[1].inbox[0].size() == round + 2U; });
  }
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
  const Job late(2, "verbs_gid_index=1");
  assert_int_equal(std::system(mend), 0);
  assert_says(reason, {"a link is down", "GSHMEM_VERBS_TIMEOUT"});
  assert_failed(late.joined, GSHMEM_ERR_UNSUPPORTED, ") cannot reach PE ");
  print_message("%s\n", late.joined[0]->what());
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
}  // namespace gshmem::impl

int main(int argc, char** argv) {
  using namespace gshmem::impl;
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
