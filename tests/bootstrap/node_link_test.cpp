// Passing descriptors between the PEs of a node, and noticing that one has gone.
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <latch>
#include <numeric>

#include "bootstrap/descriptor_message.hpp"
#include "bootstrap/hub.hpp"
#include "bootstrap/keepalive.hpp"
#include "threads.hpp"

namespace gshmem::impl {
namespace {

std::unique_ptr<NodeLink> link(const UniqueId& id, int rank, int size) {
  return link_node(*open_id(id, rank, size), {});
}

// Each PE offers a file whose size tells its owner. Fails unless every one arrives.
void share_files(NodeLink& node, int rank) {
  const Descriptor mine(memfd_create("test", 0));
  require(ftruncate(mine.get(), rank) == 0);
  std::vector<int> owners;
  node.share_descriptor(mine.get(), [&](int pe, Descriptor file) {
    require(lseek(file.get(), 0, SEEK_END) == pe);
    owners.push_back(pe);
  });
  require(owners == node.local_pes());
}

void every_pe_gets_every_descriptor(void**) {
  for (const int size : {1, 2, 21}) {  // the last takes two rounds
    const UniqueId id = local_id();
    std::vector<int> everyone(size);
    std::iota(everyone.begin(), everyone.end(), 0);
    assert_succeeded(on_pes(size, [&](int rank) {
      const auto node = link(id, rank, size);
      require(node->local_pes() == everyone);
      require(node->identities().back().pid == getpid() && node->identities().back().node == 0);
      share_files(*node, rank);
      share_files(*node, rank);
    }));
  }
}

void a_failed_exchange_leaves_the_link_usable(void**) {
  const UniqueId id = local_id();
  Outcomes refused(3);
  Outcomes lacking(3);
  assert_succeeded(on_pes(3, [&](int rank) {
    const auto node = link(id, rank, 3);
    const Descriptor mine(eventfd(0, 0));
    refused[rank] = attempt([&] {
      node->share_descriptor(mine.get(), [&](int, Descriptor) {
        if (rank == 0) fail(GSHMEM_ERR_NO_MEMORY, "cannot map it");
      });
    });
    lacking[rank] = attempt(
        [&] { node->share_descriptor(rank == 1 ? -1 : mine.get(), [](int, Descriptor) {}); });
    share_files(*node, rank);
  }));
  assert_failed({refused[0]}, GSHMEM_ERR_NO_MEMORY, "cannot map it");
  assert_succeeded({refused[1], refused[2]});
  assert_failed(lacking, GSHMEM_ERR_SYSTEM, "the descriptor of PE 1 did not arrive");
}

int wait_for_departure(const NodeLink& node) {
  std::vector<pollfd> events;
  events.reserve(node.departures().size());
  for (const NodeLink::Departure& departure : node.departures()) events.push_back(departure.event);
  wait_for_any(events, never);
  return node.departures()[std::ranges::find_if(events, &pollfd::revents) - events.begin()].pe;
}

void a_departure_ends_an_exchange_and_is_reported(void**) {
  for (const int leaver : {0, 2}) {
    const UniqueId id = local_id();
    std::latch all_told(3);
    Outcomes shared(3);
    assert_succeeded(on_pes(3, [&](int rank) {
      const auto node = link(id, rank, 3);
      if (rank == leaver) node->hang_up();
      shared[rank] = attempt([&] { share_files(*node, rank); });
      const bool watches_leaver = rank != leaver && (rank == 0 || leaver == 0);
      const int departed = watches_leaver ? wait_for_departure(*node) : leaver;
      all_told.arrive_and_wait();
      require(departed == leaver);
    }));
    assert_failed(shared, GSHMEM_ERR_PEER_LOST, concat("PE ", leaver, " (pid ", getpid()));
  }
}

void a_supervisor_ends_the_wait_for_a_stuck_pe(void**) {
  const UniqueId id = local_id();
  std::latch has_given_up(1);
  Outcomes outcomes(2);
  assert_succeeded(on_pes(2, [&](int rank) {
    const auto node = link(id, rank, 2);
    node->supervise([](LongWait&, int pe) { fail(GSHMEM_ERR_TIMEOUT, "no word from PE ", pe); });
    if (rank == 1) return has_given_up.wait();
    for (Outcome& outcome : outcomes) outcome = attempt([&] { share_files(*node, 0); });
    has_given_up.count_down();
  }));
  assert_failed(outcomes, GSHMEM_ERR_TIMEOUT, "no word from PE 1");
}

void a_broken_keepalive_is_dropped_if_its_pe_goes_on_answering(void**) {
  const UniqueId id = local_id();
  const std::vector<PeIdentity> pes{{.host = "a"}, {.host = "b", .node = 1}};
  assert_succeeded(on_pes(2, [&](int rank) {
    const auto bootstrap = open_id(id, rank, 2);
    std::optional<Keepalive> keepalive(std::in_place, *bootstrap, pes, Log(),
                                       Settings().link_timeout);
    for (int i = 0; i < 5; ++i) keepalive->note_answer();
    exchange(*bootstrap);
    if (rank == 1) keepalive.reset();
    exchange(*bootstrap);
    if (rank == 1) return;
    keepalive->note_answer();
    require(keepalive->breakage().has_value());
    for (int i = 0; i < 2; ++i) keepalive->note_answer();
    require(!keepalive->breakage());
  }));
}

// Runs PE 1 of 2 in a process of its own.
pid_t fork_pe_1(const UniqueId& id, const std::function<void(NodeLink&)>& pe) {
  const pid_t child = fork();
  if (child == 0) _exit(attempt([&] { pe(*link(id, 1, 2)); }) ? EXIT_FAILURE : EXIT_SUCCESS);
  return child;
}

void a_forked_child_does_not_hide_a_death(void**) {
  if (!Descriptor(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)))) skip();
  std::array<int, 2> ends{};
  assert_int_equal(pipe(ends.data()), 0);
  const Descriptor keepalive(ends[0]);
  Descriptor holder(ends[1]);
  const UniqueId id = local_id();
  const pid_t pe_1 = fork_pe_1(id, [&](NodeLink& node) {
    holder.reset();
    share_files(node, 1);
    if (fork() != 0) (void)raise(SIGKILL);
    wait_for(keepalive.get(), POLLIN, never);
  });
  const auto node = link(id, 0, 2);
  share_files(*node, 0);
  assert_int_equal(wait_for_departure(*node), 1);
  assert_failed({attempt([&] { share_files(*node, 0); })}, GSHMEM_ERR_PEER_LOST,
                concat("PE 1 (pid ", pe_1));
  waitpid(pe_1, nullptr, 0);
}

void a_pe_without_free_descriptors_can_retry(void**) {
  const UniqueId id = local_id();
  const pid_t pe_1 = fork_pe_1(id, [](NodeLink& node) {
    const Descriptor mine(eventfd(0, 0));
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlimit none{3, limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
    const Outcome outcome =
        attempt([&] { node.share_descriptor(mine.get(), [](int, Descriptor) {}); });
    setrlimit(RLIMIT_NOFILE, &limit);
    require(outcome && strstr(outcome->what(), "raise ulimit -n") != nullptr);
    share_files(node, 1);
  });
  const auto node = link(id, 0, 2);
  assert_failed({attempt([&] { share_files(*node, 0); })}, GSHMEM_ERR_SYSTEM, "descriptor of PE 1");
  assert_succeeded({attempt([&] { share_files(*node, 0); })});
  int status = -1;
  waitpid(pe_1, &status, 0);
  assert_int_equal(status, 0);
}

std::array<Descriptor, 2> socket_pair() {
  std::array<int, 2> ends{};
  assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void a_descriptor_that_the_label_omits_is_closed(void**) {
  const auto [near, far] = socket_pair();
  auto [kept, sent] = socket_pair();
  DescriptorMessage passed;
  passed.descriptors[0] = std::move(sent);
  // The message's own bytes come too late to be the label.
  const std::array<char, 7> zeros{};
  send_all(far.get(), zeros.data(), zeros.size(), never);
  send_descriptors(far.get(), std::exchange(passed, {}));
  assert_true(receive_descriptors(near.get(), passed) == Transfer::done);
  assert_true(wait_for(kept.get(), POLLRDHUP, Clock::now()));
}

void a_garbled_answer_of_the_hub_gives_a_known_status_and_a_reason(void**) {
  const auto outcome_of = [](std::array<int64_t, 2> status_and_size) {
    auto [near, far] = socket_pair();
    send_all(far.get(), &status_and_size, sizeof status_and_size, never);
    shutdown(far.get(), SHUT_WR);
    Bootstrap hub = join_hub("", "the hub", std::move(near), Hello::mine(1, 2, patient));
    return attempt([&] { allgather(hub, 0); });
  };
  assert_failed({outcome_of({1000, 0})}, GSHMEM_ERR_PEER_LOST, "the hub ended or dropped");
  assert_failed({outcome_of({GSHMEM_ERR_TIMEOUT, 9})}, GSHMEM_ERR_TIMEOUT, "the hub ended the");
}

void a_loss_within_a_step_is_what_the_agreement_reports(void**) {
  const UniqueId id = local_id();
  const Outcomes outcomes = on_pes(3, [&](int rank) {
    const auto bootstrap = open_id(id, rank, 3);
    exchange(*bootstrap);
    if (rank != 2) agree(*bootstrap, attempt([&] { exchange(*bootstrap); }));
  });
  assert_failed({outcomes[0], outcomes[1]}, GSHMEM_ERR_PEER_LOST, "PE 2 (pid ");
}

int run_all() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(every_pe_gets_every_descriptor),
      cmocka_unit_test(a_failed_exchange_leaves_the_link_usable),
      cmocka_unit_test(a_departure_ends_an_exchange_and_is_reported),
      cmocka_unit_test(a_supervisor_ends_the_wait_for_a_stuck_pe),
      cmocka_unit_test(a_broken_keepalive_is_dropped_if_its_pe_goes_on_answering),
      cmocka_unit_test(a_forked_child_does_not_hide_a_death),
      cmocka_unit_test(a_pe_without_free_descriptors_can_retry),
      cmocka_unit_test(a_descriptor_that_the_label_omits_is_closed),
      cmocka_unit_test(a_garbled_answer_of_the_hub_gives_a_known_status_and_a_reason),
      cmocka_unit_test(a_loss_within_a_step_is_what_the_agreement_reports),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}

}  // namespace
}  // namespace gshmem::impl

int main() { return gshmem::impl::run_all(); }
