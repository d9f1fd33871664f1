// Connections to a job's socket that do not come from its PEs.
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <thread>

#include "bootstrap/auth_listener.hpp"
#include "threads.hpp"

namespace gshmem::impl {
namespace {

// PE 0 waits while `visit` runs. Then PE 1 comes, and the job must start.
void assert_job_starts_after(const std::function<void(const UniqueId&)>& visit) {
  const UniqueId id = local_id();
  assert_succeeded(on_pes(2, [&](int rank) {
    const Outcome visited = rank == 1 ? attempt([&] { visit(id); }) : std::nullopt;
    exchange(*open_id(id, rank, 2));
    if (visited) throw Error(*visited);
  }));
}

void a_wrong_secret_is_dropped(void**) {
  assert_job_starts_after([](const UniqueId& id) {
    for (const size_t wrong : {size_t{0}, id.key.secret.size() - 1}) {
      UniqueId guess = id;
      guess.key.secret[wrong] ^= std::byte{1};
      require(is_dropped(call_pe_0(guess)));
    }
  });
}

void empty_truncated_and_oversized_greetings_are_dropped(void**) {
  assert_job_starts_after([](const UniqueId& id) {
    const std::string noise(1 << 20, 'x');
    for (const size_t bytes : {size_t{0}, sizeof(Key::Secret) - 1, noise.size()}) {
      const Descriptor socket = connect_to_pe_0(id);
      send_all(socket.get(), noise.data(), bytes, after(patient));
      shutdown(socket.get(), SHUT_WR);
      require(is_dropped(socket));
    }
    const Descriptor with_secret = call_pe_0(id);
    send_all(with_secret.get(), noise.data(), sizeof(Hello) - 1, after(patient));
    shutdown(with_secret.get(), SHUT_WR);
    require(is_dropped(with_secret));
  });
}

void idle_connections_make_way(void**) {
  std::vector<Descriptor> idle(100);  // they stay open while the job starts
  assert_job_starts_after([&](const UniqueId& id) {
    for (Descriptor& socket : idle) socket = connect_to_pe_0(id);
    require(is_dropped(idle[0]));
  });
}

void an_idle_connection_is_dropped_in_time(void**) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  skip();  // it takes 10 s
#endif
  assert_job_starts_after([](const UniqueId& id) {
    const Descriptor socket = connect_to_pe_0(id);
    require(wait_for(socket.get(), POLLIN, after(std::chrono::seconds(15))) && is_dropped(socket));
  });
}

// Unlike seteuid(), the system call changes only the calling thread.
bool thread_becomes(uid_t user) { return syscall(SYS_setresuid, -1, user, -1) == 0; }

constexpr uid_t nobody = 65534;

// Dropped, the first would wait for the others, and they for it, until their deadline.
void a_slow_pe_is_not_dropped_for_lack_of_descriptors(void**) {
  const Key key = Key::random();
  const Deadline deadline = after(milliseconds(5000));
  AuthListener auth_listener(listen_locally(key.socket_name()), key, 2);
  const Descriptor slow = connect_locally(key.socket_name(), deadline);
  const Descriptor next = connect_locally(key.socket_name(), deadline);
  const struct {
    Key::Secret secret;
    Hello hello;
  } greeting{key.secret, Hello::mine(1, 3, milliseconds(5000))};
  assert_true(auth_listener.wait({}, deadline).empty());

  rlimit plenty{};
  getrlimit(RLIMIT_NOFILE, &plenty);
  const rlimit none{3, plenty.rlim_max};
  std::jthread greeter([&] {
    std::this_thread::sleep_for(milliseconds(50));
    send(slow.get(), &greeting, sizeof greeting, MSG_NOSIGNAL);
  });
  setrlimit(RLIMIT_NOFILE, &none);
  const Outcome failure = attempt([&] { auth_listener.wait({}, deadline); });
  setrlimit(RLIMIT_NOFILE, &plenty);
  greeter.join();
  assert_false(failure.has_value());
  assert_int_equal(auth_listener.wait({}, deadline).size(), 1);
}

void skip_without_a_second_user() {
  if (geteuid() != 0 || on_pes(1, [](int) { require(thread_becomes(nobody)); })[0]) skip();
}

void another_user_is_dropped_despite_the_secret(void**) {
  skip_without_a_second_user();
  assert_job_starts_after([](const UniqueId& id) {
    connect_to_pe_0(id);
    const Descriptor socket = open_socket(AF_UNIX);
    sockaddr_un address{AF_UNIX, {}};
    const size_t length = id.key.socket_name().copy(&address.sun_path[1], 100);
    require(thread_becomes(nobody));
    const int result = connect(socket.get(), reinterpret_cast<sockaddr*>(&address),
                               offsetof(sockaddr_un, sun_path) + 1 + length);
    require(thread_becomes(0) && result == 0);
    const Hello hello = Hello::mine(1, 2, patient);
    send_all(socket.get(), &id.key.secret, sizeof id.key.secret, never);
    send_all(socket.get(), &hello, sizeof hello, never);
    require(is_dropped(socket));
  });
}

void another_users_listener_is_not_told_the_secret(void**) {
  skip_without_a_second_user();
  const UniqueId id = local_id();
  Descriptor listener;
  assert_succeeded(on_pes(1, [&](int) {
    require(thread_becomes(nobody));
    listener = listen_locally(id.key.socket_name());
  }));
  assert_failed({attempt([&] { open_id(id, 1, 2, impatient); })}, GSHMEM_ERR_TIMEOUT, "not found");
  const Descriptor caller(accept(listener.get(), nullptr, nullptr));
  assert_true(caller && is_dropped(caller));
}

int run_all() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_wrong_secret_is_dropped),
      cmocka_unit_test(empty_truncated_and_oversized_greetings_are_dropped),
      cmocka_unit_test(idle_connections_make_way),
      cmocka_unit_test(an_idle_connection_is_dropped_in_time),
      cmocka_unit_test(a_slow_pe_is_not_dropped_for_lack_of_descriptors),
      cmocka_unit_test(another_user_is_dropped_despite_the_secret),
      cmocka_unit_test(another_users_listener_is_not_told_the_secret),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}

}  // namespace
}  // namespace gshmem::impl

int main() { return gshmem::impl::run_all(); }
