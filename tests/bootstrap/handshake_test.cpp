// Authentication over TCP, between sockets that the test opens on loopback.
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <bit>

#include "support/bytes.hpp"
#include "threads.hpp"

namespace gshmem::impl {
namespace {

void the_hash_is_hmac_sha_256(void**) {
  const auto hash = [](const std::string& message) {
    Digest key{};
    std::ranges::copy(std::as_bytes(std::span("Jefe")), key.begin());
    return to_hex(hmac(key, std::as_bytes(std::span(message))));
  };
  // RFC 4231's second case, and then lengths on both sides of a block's end.
  assert_true(hash("what do ya want for nothing?") ==
              "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  assert_true(hash(std::string(55, 'a')) ==
              "290d2fb7eb5dfb608a006bada9a090a9b6d03702b321a59375214b24e0f8e265");
  assert_true(hash(std::string(56, 'a')) ==
              "cca8b237675f240577a563326cdb3c4dcc8025863d4bde2f80b791ae487157dd");
  assert_true(hash(std::string(200, 'a')) ==
              "2e86eae86fb6d46b418b3bce9e3bf1c46f63a2e58920f185d11afe67e1e63d7d");
}

// One connection, to a listener of its own at a port that the kernel chooses.
struct Connection {
  Connection() {
    const Descriptor listener = open_socket(AF_INET);
    const sockaddr_in loopback{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&loopback), sizeof loopback) != 0 ||
        listen(listener.get(), 1) != 0) {
      return;
    }
    address = {from_ipv4(loopback.sin_addr.s_addr), port_of(listener)};
    caller = start_connecting(address);
    if (caller && wait_for(listener.get(), POLLIN, after(patient))) {
      accepted = Descriptor(accept(listener.get(), nullptr, nullptr));
      const int on = 1;
      setsockopt(accepted.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }
  }

  SocketAddress address{};
  Descriptor caller;
  Descriptor accepted;
};

// Both ends of a handshake, with the test in between to pass their messages on or to change them.
class Relayed {
 public:
  Relayed(const Key& listeners_key, const Key& callers_key)
      : listener_(Handshake::as_listener(listeners_key, inner_.accepted.get())),
        caller_(Handshake::as_caller(callers_key, outer_.caller.get(), inner_.address)) {}
  explicit Relayed(const Key& key) : Relayed(key, key) {}

  // Otherwise the caller believes that it has reached the listener's own address.
  template <class Change>
  void dial_elsewhere(const Key& key, Change change) {
    SocketAddress dialed = inner_.address;
    change(dialed);
    caller_ = Handshake::as_caller(key, outer_.caller.get(), dialed);
  }

  Handshake::Challenge challenge() { return take<Handshake::Challenge>(inner_.caller); }
  Handshake::Response response() { return take<Handshake::Response>(outer_.accepted); }
  Digest listeners_proof() { return take<Digest>(inner_.caller); }

  template <class Message>
  Transfer give_caller(const Message& message) {
    return give(message, outer_.accepted, outer_.caller, caller_);
  }
  template <class Message>
  Transfer give_listener(const Message& message) {
    return give(message, inner_.caller, inner_.accepted, listener_);
  }

  Handshake::Response run_up_to_response() {
    assert_true(give_caller(challenge()) == Transfer::late);
    return response();
  }

  [[nodiscard]] bool has_carried(const Key::Secret& secret) const {
    constexpr size_t telling = 8;
    for (size_t at = 0; at + telling <= secret.size(); ++at) {
      if (!std::ranges::search(carried_, std::span(secret).subspan(at, telling)).empty())
        return true;
    }
    return false;
  }
  [[nodiscard]] bool caller_has_said_no_more() {
    outer_.caller.reset();
    return is_dropped(outer_.accepted);
  }

 private:
  template <class Message>
  Message take(const Descriptor& from) {
    std::array<std::byte, sizeof(Message)> bytes{};
    assert_true(receive_all(from.get(), bytes.data(), bytes.size(), after(patient)) ==
                Transfer::done);
    std::ranges::copy(bytes, std::back_inserter(carried_));
    return std::bit_cast<Message>(bytes);
  }

  // A byte at a time, as TCP may deliver it.
  template <class Message>
  static Transfer give(const Message& message, const Descriptor& from, const Descriptor& to,
                       Handshake& end) {
    Transfer result = Transfer::late;
    for (const std::byte byte : std::as_bytes(std::span(&message, 1))) {
      assert_true(result == Transfer::late);
      send_all(from.get(), &byte, 1, after(patient));
      assert_true(wait_for(to.get(), POLLIN, after(patient)));
      result = end.advance();
    }
    return result;
  }

  Connection inner_;  // to the listener
  Connection outer_;  // from the caller
  Handshake listener_;
  Handshake caller_;
  std::vector<std::byte> carried_;
};

void both_ends_prove_the_secret_and_neither_sends_it(void**) {
  const Key key = Key::random();
  Relayed ends(key);
  assert_true(ends.give_listener(ends.run_up_to_response()) == Transfer::done);
  assert_true(ends.give_caller(ends.listeners_proof()) == Transfer::done);
  assert_false(ends.has_carried(key.secret));
  assert_true(ends.caller_has_said_no_more());
}

void a_listener_with_another_tag_is_told_nothing(void**) {
  Relayed ends(Key::random(), Key::random());
  assert_true(ends.give_caller(ends.challenge()) == Transfer::closed);
  assert_true(ends.caller_has_said_no_more());
}

void a_caller_with_another_secret_is_refused(void**) {
  const Key key = Key::random();
  Relayed ends(key, {key.tag, Key::random().secret});
  assert_true(ends.give_listener(ends.run_up_to_response()) == Transfer::closed);
}

void a_listener_cannot_return_the_callers_own_proof(void**) {
  Relayed ends(Key::random());
  assert_true(ends.give_caller(ends.run_up_to_response().proof) == Transfer::closed);
}

void a_proof_holds_only_for_its_nonces(void**) {
  const Key key = Key::random();
  Relayed earlier_challenge(key);
  Handshake::Challenge challenge = earlier_challenge.challenge();
  challenge.nonce.back() ^= std::byte{1};
  earlier_challenge.give_caller(challenge);
  assert_true(earlier_challenge.give_listener(earlier_challenge.response()) == Transfer::closed);

  Relayed earlier_response(key);
  Handshake::Response response = earlier_response.run_up_to_response();
  response.nonce.back() ^= std::byte{1};
  assert_true(earlier_response.give_listener(response) == Transfer::closed);
}

void a_relay_at_another_port_or_address_is_refused(void**) {
  const Key key = Key::random();
  Relayed other_port(key);
  other_port.dial_elsewhere(key, [](SocketAddress& dialed) { dialed.port ^= 1U; });
  assert_true(other_port.give_listener(other_port.run_up_to_response()) == Transfer::closed);

  Relayed other_host(key);
  other_host.dial_elsewhere(key, [](SocketAddress& dialed) { dialed.address = in6addr_loopback; });
  assert_true(other_host.give_listener(other_host.run_up_to_response()) == Transfer::closed);
}

int run_all() {
  if (!Connection().accepted) {
    print_message("skip: needs the loopback interface\n");
    return exit_skipped;
  }
  const CMUnitTest tests[] = {
      cmocka_unit_test(the_hash_is_hmac_sha_256),
      cmocka_unit_test(both_ends_prove_the_secret_and_neither_sends_it),
      cmocka_unit_test(a_listener_with_another_tag_is_told_nothing),
      cmocka_unit_test(a_caller_with_another_secret_is_refused),
      cmocka_unit_test(a_listener_cannot_return_the_callers_own_proof),
      cmocka_unit_test(a_proof_holds_only_for_its_nonces),
      cmocka_unit_test(a_relay_at_another_port_or_address_is_refused),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}

}  // namespace
}  // namespace gshmem::impl

int main() { return gshmem::impl::run_all(); }
