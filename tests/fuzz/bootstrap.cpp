// What arrives on the sockets of start-up. The other end, in this process, has sent all and is
// done.
#include <sys/socket.h>

#include <filesystem>

#include "bootstrap/descriptor_message.hpp"
#include "bootstrap/hub.hpp"
#include "bootstrap/pmi.cpp"  // NOLINT(bugprone-suspicious-include): its client is its own
#include "fuzz.hpp"

namespace gshmem::impl {
namespace {

using fuzz::Input;

constexpr milliseconds no_patience{0};
constexpr int n_pes = 3;

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  std::array<int, 2> ends{};
  fuzz::require(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends.data()) == 0, "sockets are left");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void send_text(const Descriptor& socket, std::string_view text) {
  send_all(socket.get(), text.data(), text.size(), Clock::now());
}

// Frames as the hub and its PEs send them: a status, a size and that many bytes.
void send_frames(const Descriptor& socket, size_t valid_bytes, Input& input) {
  for (int frame = 0; frame < 2; ++frame) {
    const std::string payload =
        input.ConsumeBool() ? input.ConsumeRandomLengthString() : std::string(valid_bytes, 'x');
    std::array<uint64_t, 2> header{GSHMEM_OK, payload.size()};
    fuzz::damage(header, input);
    send_all(socket.get(), &header, sizeof header, Clock::now());
    send_text(socket, payload);
  }
  if (input.ConsumeBool()) shutdown(socket.get(), SHUT_WR);
}

void be_a_pe(Input& input) {
  auto [near, far] = socket_pair(SOCK_STREAM);
  send_frames(far, n_pes * sizeof(int), input);
  shutdown(far.get(), SHUT_WR);
  Bootstrap hub = join_hub("", "the hub", std::move(near), Hello::mine(1, n_pes, no_patience));
  fuzz::accepts([&] {
    for (int frame = 0; frame < 2; ++frame) allgather(hub, 1);
  });
}

void be_the_hub(Input& input) {
  static const Key key = Key::random();
  AuthListener auth_listener(listen_locally(key.socket_name()), key, n_pes);
  std::vector<Descriptor> callers;
  for (int rank = 1; rank < n_pes || (rank < 2 * n_pes && input.ConsumeBool()); ++rank) {
    Hello hello = Hello::mine(rank, n_pes, milliseconds(1));
    fuzz::damage(hello, input);
    Key shown = key;
    fuzz::damage(shown.secret, input);
    const Descriptor& socket = callers.emplace_back(call_locally(shown, never));
    const size_t missing =
        input.ConsumeBool() ? input.ConsumeIntegral<uint8_t>() % sizeof hello : 0;
    send_all(socket.get(), &hello, sizeof hello - missing, Clock::now());
    send_frames(socket, 4, input);
  }
  Hub hub(n_pes, {-1, -1, {}});
  hub.take_part(Hello::mine(0, n_pes, milliseconds(2)));
  fuzz::accepts([&] {
    hub.admit(auth_listener);
    for (int frame = 0; frame < 2; ++frame) {
      fuzz::require(hub.relay("mine").size() == size_t{4} * n_pes, "all parts have one size");
    }
  });
}

ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// The label of a message need not agree with the descriptors that come with it.
void take_descriptors(Input& input) {
  const auto [near, far] = socket_pair(SOCK_STREAM);
  std::string label = input.ConsumeRandomLengthString(12);
  const std::vector<int> sent(input.ConsumeIntegralInRange<size_t>(1, 2 * DescriptorMessage::slots),
                              far.get());
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int) * 2 * DescriptorMessage::slots)>
      control{};
  auto* rights = reinterpret_cast<cmsghdr*>(control.data());
  *rights = {CMSG_LEN(sent.size() * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  std::ranges::copy(std::as_bytes(std::span(sent)),
                    reinterpret_cast<std::byte*>(CMSG_DATA(rights)));
  iovec data{label.data(), label.size()};
  const msghdr message{nullptr, 0, &data, 1, rights, rights->cmsg_len, 0};
  sendmsg(far.get(), &message, 0);

  const ptrdiff_t before = open_descriptors();
  {
    DescriptorMessage passed;
    receive_descriptors(near.get(), passed);
  }
  fuzz::require(open_descriptors() == before, "no descriptor outlives its message");
}

// Each packet is one answer, which may be the right one or start like it.
void speak_pmi(Input& input) {
  const auto [near, far] = socket_pair(SOCK_SEQPACKET);
  for (std::string_view right :
       {"cmd=response_to_init pmi_version=1 rc=0", "cmd=maxes vallen_max=1024",
        "cmd=my_kvsname kvsname=store", "cmd=put_result rc=0", "cmd=barrier_out",
        "cmd=get_result rc=0 value=0102", "cmd=get_result rc=0 value=0304", "cmd=finalize_ack"}) {
    right.remove_suffix(input.ConsumeIntegralInRange<size_t>(0, right.size()));
    const std::string more = input.ConsumeBool() ? input.ConsumeRandomLengthString() : "\n";
    send_text(far, concat(right, more));
  }
  shutdown(far.get(), SHUT_WR);
  setenv("PMI_FD", concat(near.get()).c_str(), 1);
  setenv("PMI_RANK", "0", 1);
  setenv("PMI_SIZE", "2", 1);
  fuzz::accepts([] {
    const uint16_t mine = 0;
    std::array<uint16_t, 2> all{};
    Client(no_patience).bootstrap("pmi", no_patience).allgather(&mine, all.data(), sizeof mine);
  });
}

}  // namespace

void fuzz::run(Input& input) {
  input.PickValueInArray({be_a_pe, be_the_hub, take_descriptors, speak_pmi})(input);
}

}  // namespace gshmem::impl
