// The parts of the verbs plugin that need no device.
#include <arpa/inet.h>

#include <deque>
#include <random>
#include <set>

#include "transport/nic/locality.hpp"
#include "transport/verbs/datagrams.hpp"
#include "transport/verbs/port.hpp"
#include "transport/verbs/send_credits.hpp"
// After the library's headers, which use its fail().
#include "harness/cmocka.h"

namespace gshmem::impl::verbs {
namespace {

using namespace std::chrono_literals;

std::string chosen(const std::vector<Candidate>& ports, bool named, int local_rank,
                   const Preference& preference = {}) {
  // Each port's number stands for its distance.
  const auto distances = [](std::span<const Candidate> left) {
    std::vector<int> numbers(left.size());
    std::ranges::transform(left, numbers.begin(), &Candidate::port);
    return numbers;
  };
  return choose_port(ports, named, distances, local_rank, preference).device;
}

void the_best_kind_of_port_counts_before_distance(void** /*state*/) {
  const Candidate management{"management", 1, false, 25, ""};
  const Candidate roce{"roce", 2, false, 400, ""};
  const Candidate storage{"storage", 3, true, 100, ""};
  const Candidate compute{"compute", 4, true, 200, ""};
  assert_true(chosen({management, roce}, false, 0) == "roce");
  const Candidate fastest{"fastest", 5, true, 400, ""};
  const std::vector all{management, roce, storage, compute, fastest};
  std::string order;
  for (int port_class = 0; port_class <= count_classes(all, false); ++port_class) {
    order += chosen(all, false, 0, {port_class}) + ' ';
  }
  assert_true(order == "fastest roce compute storage management management ");
  assert_true(chosen({compute, management}, true, 0) == "management");
}

void pes_take_turns_among_the_nearest_ports(void** /*state*/) {
  const std::vector<Candidate> ports{
      {"a", 1, true, 200, ""}, {"far", 2, true, 200, ""}, {"b", 1, true, 200, ""}};
  std::string turns;
  for (int local_rank = 0; local_rank < 4; ++local_rank) turns += chosen(ports, false, local_rank);
  assert_true(turns == "abab");
  assert_true(chosen(ports, false, 1, {0, "far port 2"}) == "far");
  assert_true(chosen(ports, false, 1, {0, "absent port 1"}) == "b");
}

// In two_sockets.xml, processor 0 has the NICs 11 and 21, and the GPU 2a shares a switch with 21.
// Processor 1 has the NIC 80.
void distance_follows_the_gpu_or_else_the_processors(void** /*state*/) {
  const std::vector<std::string> ports{"0000:11:00.0", "0000:21:00.0", "0000:80:00.0", ""};
  cpu_set_t cpus{};
  CPU_SET(1, &cpus);
  const auto by_gpu = distances_to(ports, "0000:2A:00.0", cpus);
  if (!by_gpu || getenv("HWLOC_XMLFILE") == nullptr) skip();
  assert_true(*by_gpu == (std::vector{2, 1, 4, INT_MAX}));
  assert_true(distances_to(ports, "", cpus) == (std::vector{1, 1, 0, INT_MAX}));
  CPU_SET(0, &cpus);
  assert_true(distances_to(ports, "0000:ff:00.0", cpus) == (std::vector{1, 1, 1, INT_MAX}));
}

// A table of RoCE v2 addresses. With "v1 " in front, one is of RoCE v1.
GidList table(std::initializer_list<std::string> addresses) {
  std::vector<Gid> gids;
  for (std::string text : addresses) {
    const bool v1 = text.starts_with("v1 ");
    if (v1) text.erase(0, 3);
    if (text.find(':') == std::string::npos) text.insert(0, "::ffff:");
    Gid gid{.index = static_cast<uint8_t>(gids.size())};
    assert_int_equal(inet_pton(AF_INET6, text.c_str(), gid.bytes.data()), 1);
    gid.kind = v1 ? GidKind::roce_v1 : kind_of_roce_v2(gid.bytes);
    gids.push_back(gid);
  }
  return GidList::of(gids);
}

// The GIDs that the last PE would try.
std::string tried(const std::vector<GidList>& by_pe) {
  std::string text;
  for (const Gid& network : networks_to_try(by_pe)) {
    const Gid& gid = *closest_gid(by_pe.back(), network);
    text += concat(int{gid.index}, '=', to_text(gid.bytes), ' ');
  }
  return text;
}

void routable_gids_are_tried_first(void** /*state*/) {
  const auto usual = table({"v1 fe80::2", "fe80::2", "2001:db8::2", "192.0.2.2"});
  assert_true(tried({usual, usual}) == "3=192.0.2.2 2=2001:db8::2 1=fe80::2 0=fe80::2 ");
  assert_true(tried({table({"fe80::1"}), usual}) == "1=fe80::2 ");
  assert_true(tried({usual, table({"fe80::1"}), usual}) == "1=fe80::2 ");
  assert_true(tried({table({"v1 192.0.2.1"}), table({"192.0.2.2"})}).empty());
}

void a_shared_subnet_is_tried_first_whatever_its_index(void** /*state*/) {
  assert_true(tried({table({"198.51.100.1", "192.0.2.1"}), table({"192.0.2.2", "198.18.0.2"})}) ==
              "0=192.0.2.2 1=198.18.0.2 ");
}

void a_long_table_keeps_its_best_gids(void** /*state*/) {
  std::vector<Gid> gids(20, {.kind = GidKind::link_local});
  gids.back() = {.index = 19, .kind = GidKind::ipv4};
  const GidList list = GidList::of(gids);
  assert_int_equal(list.view().size(), list.gids.size());
  assert_int_equal(list.view().front().index, 19);
}

void the_tries_outlast_the_timeout(void** /*state*/) {
  assert_int_equal(ack_timeout_for(Settings().verbs_timeout), 20);  // 7 times 4.3 s
  assert_int_equal(ack_timeout_for(31s), 21);
  assert_int_equal(ack_timeout_for(100ms), 12);
  assert_int_equal(ack_timeout_for(1000h), 31);
}

void a_handshake_survives_loss_doubling_and_disorder(void** /*state*/) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const std::array wants{true, trial % 2 == 0};
    std::array stage{Stage::created, Stage::created};
    std::array connects{0, 0};
    std::vector<std::pair<int, Stage>> flying;  // to whom, and what
    const auto waits = [&](int end) { return wants[end] && stage[end] != Stage::ready; };
    for (int step = 0; waits(0) || waits(1) || !flying.empty(); ++step) {
      assert_in_range(step, 0, 10000);
      if (const int end = random() % 4; end < 2 && waits(end))
        flying.emplace_back(1 - end, stage[end]);
      if (flying.empty()) continue;
      const size_t pick = random() % flying.size();
      const auto [end, theirs] = flying[pick];
      if (random() % 8 != 0) flying.erase(flying.begin() + pick);
      if (random() % 3 == 0) continue;
      const Reaction reaction = on_handshake(stage[end], theirs);
      connects[end] += reaction.connect ? 1 : 0;
      stage[end] = reaction.stage;
      if (reaction.reply) flying.emplace_back(1 - end, stage[end]);
      assert_true(stage[end] != Stage::ready || (connects[0] == 1 && connects[1] == 1));
    }
    assert_true(connects[0] == 1 && connects[1] == 1);
  }
}

void only_some_plain_requests_are_signalled(void** /*state*/) {
  SendCredits credits({64, 1024, 128});
  SendCredits::Queue queue;
  int signalled = 0;
  while (credits.has_room(queue, false)) signalled += credits.add(queue, {}).signalled ? 1 : 0;
  assert_int_equal(queue.requests, 64);
  assert_int_equal(signalled, 4);
  credits.abandon(queue);
  assert_true(credits.empty());
}

void one_peer_cannot_hold_every_buffer(void** /*state*/) {
  SendCredits credits({64, 1024, 128});
  SendCredits::Queue slow;
  while (credits.has_room(slow, true)) credits.add(slow, {.buffer = true});
  assert_int_equal(slow.buffers, 32);
  assert_true(credits.has_room(slow, false) && credits.has_room({}, true));
}

// Against a model of a device, which completes only what is signalled.
void room_is_never_exceeded_and_always_comes_back(void** /*state*/) {
  const SendCredits::Limits limits{16, 48, 8};
  SendCredits credits(limits);
  std::array<SendCredits::Queue, 20> queues;
  std::array<std::deque<std::pair<SendCredits::Entry, std::optional<Ticket>>>, 20> device;
  std::set<int> entries;
  std::set<int> buffers;
  const auto complete = [&](size_t pe) {
    auto& posted = device[pe];
    const auto last = std::ranges::find_if(posted, [](auto& one) { return one.first.signalled; });
    if (last == posted.end()) return false;
    assert_true(credits.retire(queues[pe], last->first.index) == last->second);
    for (auto one = posted.begin(); one <= last; ++one) {
      assert_true(one == last || (!one->second && one->first.buffer == SendCredits::none));
      entries.erase(one->first.index);
      buffers.erase(one->first.buffer);
    }
    posted.erase(posted.begin(), last + 1);
    return true;
  };

  std::mt19937 random(2);
  for (Ticket ticket = 0; ticket < 100000; ++ticket) {
    const size_t pe = random() % (ticket / 1000 % 2 == 0 ? 2 : queues.size());
    const SendCredits::Claim claim{random() % 9 == 0 ? std::optional(ticket) : std::nullopt,
                                   random() % 9 == 0};
    for (size_t turn = random(), idle = 0; !credits.has_room(queues[pe], claim.buffer); ++turn) {
      idle = complete(turn % queues.size()) ? 0 : idle + 1;
      assert_in_range(idle, 0, queues.size());
    }
    const SendCredits::Entry entry = credits.add(queues[pe], claim);
    device[pe].emplace_back(entry, claim.ticket);
    assert_true(device[pe].size() <= limits.depth);
    assert_true(entry.index < limits.requests && entries.insert(entry.index).second);
    assert_true(!claim.buffer ||
                (entry.buffer < limits.buffers && buffers.insert(entry.buffer).second));
  }
}

}  // namespace
}  // namespace gshmem::impl::verbs

int main() {
  using namespace gshmem::impl::verbs;
  const CMUnitTest tests[] = {
      cmocka_unit_test(the_best_kind_of_port_counts_before_distance),
      cmocka_unit_test(pes_take_turns_among_the_nearest_ports),
      cmocka_unit_test(distance_follows_the_gpu_or_else_the_processors),
      cmocka_unit_test(routable_gids_are_tried_first),
      cmocka_unit_test(a_shared_subnet_is_tried_first_whatever_its_index),
      cmocka_unit_test(a_long_table_keeps_its_best_gids),
      cmocka_unit_test(the_tries_outlast_the_timeout),
      cmocka_unit_test(a_handshake_survives_loss_doubling_and_disorder),
      cmocka_unit_test(only_some_plain_requests_are_signalled),
      cmocka_unit_test(one_peer_cannot_hold_every_buffer),
      cmocka_unit_test(room_is_never_exceeded_and_always_comes_back),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
