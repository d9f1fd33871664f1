// A unique id between hosts. Each host is a network namespace made here, with no way out.
#include <fcntl.h>
#include <sched.h>
#include <sys/socket.h>

#include <barrier>
#include <cstdlib>

#include "bootstrap/auth_listener.hpp"
#include "bootstrap/tree.hpp"
#include "threads.hpp"

namespace gshmem::impl {
namespace {

// Acts on the calling thread's namespace.
void ip(const std::string& words) {
  // NOLINTNEXTLINE(bugprone-command-processor): the words are this file's own
  if (std::system(("ip " + words).c_str()) != 0) fail(GSHMEM_ERR_SYSTEM, "ip ", words, " failed");
}

// Two hosts and a cable. Host 0 first has an address that host 1 calls in vain, then a good one.
class Hosts {
 public:
  explicit Hosts(const std::string& prefix = "192.0.2.", const std::string& suffix = "/24") {
    assert_succeeded(on_pes(1, [&](int) {
      make_host(1);
      make_host(0);
      ip(concat("link add name cable type veth peer name cable netns /proc/self/fd/",
                namespaces_[1].get()));
      ip("address add 198.51.100.1/32 dev cable");
      for (const int host : {0, 1}) {
        enter(host);
        ip(concat("address add ", prefix, host + 1, suffix, " dev cable"));
        ip("link set cable up");
      }
      ip("route add 198.51.100.1 dev cable");
      ip("neighbour add 198.51.100.1 lladdr 02:00:00:00:00:01 dev cable");
      enter(0);
      id = UniqueId::decode(make_unique_id());
    }));
  }

  // Moves the calling thread.
  void enter(int host) const { require(setns(namespaces_[host].get(), CLONE_NEWNET) == 0); }

  UniqueId id{};  // made on host 0

 private:
  void make_host(int host) {
    require(unshare(CLONE_NEWNET) == 0);
    namespaces_[host] = Descriptor(open("/proc/thread-self/ns/net", O_RDONLY));
  }

  std::array<Descriptor, 2> namespaces_;
};

void assert_job_spans(const Hosts& hosts) {
  constexpr std::array host_of{0, 1, 1, 0, 1};
  assert_succeeded(on_pes(host_of.size(), [&](int rank) {
    hosts.enter(host_of[rank]);
    for (int job = 0; job < 2; ++job) {
      const auto bootstrap = open_id(hosts.id, rank, host_of.size());
      exchange(*bootstrap);
      const auto node = link_node(*bootstrap, {});
      require(node->local_pes() == (host_of[rank] == 0 ? std::vector{0, 3} : std::vector{1, 2, 4}));
      for (size_t pe = 0; pe < host_of.size(); ++pe) {
        require(node->identities()[pe].node == host_of[pe]);
      }
    }
  }));
}

void a_job_starts_past_an_unreachable_address(void**) {
  const Hosts hosts;
  assert_int_equal(hosts.id.addresses.size(), 2);
  assert_true(address_text(hosts.id.addresses[0]) == "198.51.100.1");
  assert_job_spans(hosts);
}

void a_job_starts_over_ipv6(void**) {
  if (read_small_file("/proc/sys/net/ipv6/conf/default/disable_ipv6") != "0\n") skip();
  assert_job_spans(Hosts("2001:db8::", "/64 nodad"));
}

void a_service_on_the_first_port_is_passed_over_and_told_nothing(void**) {
  const Hosts hosts;
  Descriptor service;
  assert_succeeded(on_pes(1, [&](int) {
    hosts.enter(0);
    service = listen_on_any(std::span(hosts.id.ports).first(1));
  }));
  assert_job_spans(hosts);
  assert_true(wait_for(service.get(), POLLIN, after(patient)));
  while (const Descriptor caller{accept(service.get(), nullptr, nullptr)}) {
    assert_true(is_dropped(caller));
  }
}

void a_listener_with_the_tag_but_not_the_secret_is_passed_over(void**) {
  const Hosts hosts;
  Descriptor first_port;
  assert_succeeded(on_pes(1, [&](int) {
    hosts.enter(0);
    first_port = listen_on_any(std::span(hosts.id.ports).first(1));
  }));
  assert_succeeded(on_pes(2, [&](int rank) {
    hosts.enter(rank);
    if (rank == 0) {  // PE 0 starts only after PE 1 has turned the other down
      require(wait_for(first_port.get(), POLLIN, after(patient)));
      const Descriptor caller(accept(first_port.get(), nullptr, nullptr));
      const Handshake::Challenge challenge{hosts.id.key.tag, {}};
      Handshake::Response response{};
      send_all(caller.get(), &challenge, sizeof challenge, never);
      receive_all(caller.get(), &response, sizeof response, after(patient));
      send_all(caller.get(), &response.proof, sizeof response.proof, never);
      require(is_dropped(caller));
    }
    exchange(*open_id(hosts.id, rank, 2));
  }));
}

void a_caller_without_the_secret_is_dropped(void**) {
  const Hosts hosts;
  UniqueId wrong = hosts.id;
  wrong.key.secret = {};
  Outcome turned_away;
  assert_succeeded(on_pes(2, [&](int rank) {
    hosts.enter(rank);
    if (rank == 1) turned_away = attempt([&] { exchange(*open_id(wrong, 1, 2, impatient)); });
    exchange(*open_id(hosts.id, rank, 2));
  }));
  assert_failed({turned_away}, GSHMEM_ERR_TIMEOUT, "PE 0 was not found");
}

void an_error_reaches_the_other_host(void**) {
  const Hosts hosts;
  const Outcomes outcomes = on_pes(2, [&](int rank) {
    hosts.enter(rank);
    exchange(*open_id(hosts.id, rank, 2 + rank));
  });
  assert_failed(outcomes, GSHMEM_ERR_MISMATCH, "expects 3 PEs");
}

// How many exchanges the launcher carries in a start-up on both hosts.
int launchers_exchanges(bool has_firewall) {
  const Hosts hosts;
  constexpr int size = 5;
  std::barrier barrier(size);
  std::array<const void*, size> parts{};
  int exchanges = 0;
  assert_succeeded(on_pes(size, [&](int rank) {
    hosts.enter(rank / 3);
    if (has_firewall && rank == 3) ip("route add prohibit 192.0.2.1");
    const auto allgather = [&, rank](const void* mine, void* all, size_t bytes) {
      if (rank == 0) ++exchanges;
      gather_from_threads(barrier, parts, rank, mine, all, bytes);
    };
    barrier.arrive_and_wait();
    Settings settings;
    if (has_firewall) settings.init_timeout = std::chrono::seconds(1);
    Bootstrap bootstrap = connect_tree({"callback", rank, size, allgather}, settings);
    exchange(bootstrap);
  }));
  return exchanges;
}

void the_pes_own_sockets_carry_start_up_between_hosts(void**) {
  assert_int_equal(launchers_exchanges(false), 1);
}

void behind_a_firewall_the_launcher_does(void**) { assert_int_equal(launchers_exchanges(true), 4); }

void a_vain_search_lists_the_addresses(void**) {
  const Hosts hosts;
  const Outcomes outcomes = on_pes(1, [&](int) {
    hosts.enter(1);
    open_id(hosts.id, 1, 2, impatient);
  });
  assert_failed(outcomes, GSHMEM_ERR_TIMEOUT,
                concat("at 198.51.100.1 192.0.2.1 (ports ", hosts.id.ports[0]));
}

int run_all() {
  if (unshare(CLONE_NEWNET) != 0 || attempt([] { ip("link add type veth"); })) {
    print_message("skip: needs network namespaces, veth and ip\n");
    return exit_skipped;
  }
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_job_starts_past_an_unreachable_address),
      cmocka_unit_test(a_job_starts_over_ipv6),
      cmocka_unit_test(a_service_on_the_first_port_is_passed_over_and_told_nothing),
      cmocka_unit_test(a_listener_with_the_tag_but_not_the_secret_is_passed_over),
      cmocka_unit_test(a_caller_without_the_secret_is_dropped),
      cmocka_unit_test(an_error_reaches_the_other_host),
      cmocka_unit_test(the_pes_own_sockets_carry_start_up_between_hosts),
      cmocka_unit_test(behind_a_firewall_the_launcher_does),
      cmocka_unit_test(a_vain_search_lists_the_addresses),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}

}  // namespace
}  // namespace gshmem::impl

int main() { return gshmem::impl::run_all(); }
