#include "bootstrap/node_link.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "bootstrap/descriptor_message.hpp"
#include "bootstrap/process.hpp"

namespace gshmem::impl {
namespace {

// Linux counts a user's descriptors in flight against ulimit -n, which is often 1024.
constexpr size_t most_in_flight = 256;

}  // namespace

NodeLink::NodeLink(int me, std::vector<PeIdentity> identities, std::vector<int> local_pes,
                   std::vector<Neighbour> neighbours)
    : me_(me),
      identities_(std::move(identities)),
      local_pes_(std::move(local_pes)),
      neighbours_(std::move(neighbours)),
      hang_up_event_(eventfd(0, EFD_CLOEXEC)),
      departures_(epoll_create1(EPOLL_CLOEXEC)) {
  if (!hang_up_event_ || !departures_) fail_errno("cannot watch the other PEs");
  watch(me_, hang_up_event_, POLLIN);
  for (const Neighbour& neighbour : neighbours_) {
    watch(neighbour.pe, neighbour.socket, POLLRDHUP);
    if (neighbour.process) watch(neighbour.pe, neighbour.process, POLLIN);
  }
}

NodeLink::~NodeLink() {
  // A forked child shares the sockets, and must not end its parent's part in the job.
  if (getpid() == identities_[static_cast<size_t>(me_)].pid) hang_up();
}

// In each round every PE reports to the centre, a few of them with their descriptors, and the
// centre sends those few to all. So no more than one round is ever in flight.
void NodeLink::share_descriptor(int mine, const std::function<void(int, Descriptor)>& use) {
  if (abandoned_) throw Error(*abandoned_);
  if (hung_up_) lost_pe_ = me_;
  if (lost_pe_ >= 0) call_off(lost_pe_);
  const size_t count = local_pes_.size();
  const size_t per_round = std::clamp<size_t>(most_in_flight / count, 1, DescriptorMessage::slots);
  Outcome missed;
  for (size_t first = 0; first < count; first += per_round) {
    const auto owners = std::span(local_pes_).subspan(first, std::min(per_round, count - first));
    DescriptorMessage passed;
    if (const auto own = std::ranges::find(owners, me_); own != owners.end()) {
      Descriptor& copy = passed.descriptors[static_cast<size_t>(own - owners.begin())];
      copy = Descriptor(fcntl(mine, F_DUPFD_CLOEXEC, 0));
      passed.truncated = !copy && errno == EMFILE;
    }
    passed = is_centre() ? collect_and_send(std::move(passed)) : report_to_centre(passed);
    for (size_t slot = 0; slot < owners.size(); ++slot) {
      Outcome outcome = attempt([&] {
        if (!passed.descriptors[slot]) fail_missing(owners[slot], passed.truncated);
        use(owners[slot], std::move(passed.descriptors[slot]));
      });
      if (!missed) missed = std::move(outcome);
    }
  }
  if (missed) throw Error(*missed);
}

void NodeLink::hang_up() {
  if (hung_up_.exchange(true)) return;
  eventfd_write(hang_up_event_.get(), 1);
  for (const Neighbour& neighbour : neighbours_) shutdown(neighbour.socket.get(), SHUT_RDWR);
}

void NodeLink::watch(int pe, const Descriptor& source, short event) {
  if (pe != me_) watched_.push_back({pe, {source.get(), event, 0}});
  epoll_event entry{static_cast<uint32_t>(event), {}};
  entry.data.u32 = static_cast<uint32_t>(pe);
  if (epoll_ctl(departures_.get(), EPOLL_CTL_ADD, source.get(), &entry) != 0) {
    fail_errno("cannot watch the other PEs");
  }
}

DescriptorMessage NodeLink::collect_and_send(DescriptorMessage round) {
  for (const Neighbour& neighbour : neighbours_) {
    DescriptorMessage report = receive(neighbour);
    round.truncated |= report.truncated;
    for (size_t slot = 0; slot < DescriptorMessage::slots; ++slot) {
      if (report.descriptors[slot]) round.descriptors[slot] = std::move(report.descriptors[slot]);
    }
  }
  for (const Neighbour& neighbour : neighbours_) send_descriptors(neighbour.socket.get(), round);
  return round;
}

DescriptorMessage NodeLink::report_to_centre(const DescriptorMessage& report) {
  send_descriptors(neighbours_[0].socket.get(), report);
  DescriptorMessage round = receive(neighbours_[0]);
  if (round.lost_pe >= 0) call_off(round.lost_pe);
  round.truncated |= report.truncated;
  return round;
}

// What a PE sent before it departed still counts.
DescriptorMessage NodeLink::receive(const Neighbour& from) {
  LongWait wait;
  for (int departed = -1;;) {
    DescriptorMessage passed;
    const Transfer result = receive_descriptors(from.socket.get(), passed);
    if (result == Transfer::done) return passed;
    if (hung_up_) call_off(me_);
    if (departed >= 0) call_off(departed);
    if (result == Transfer::closed) call_off(from.pe);
    std::array<pollfd, 2> watched{{{from.socket.get(), POLLIN, 0}, {departures_.get(), POLLIN, 0}}};
    wait_for_any(watched, after(milliseconds(100)));
    if (supervisor_ && watched[0].revents == 0 && watched[1].revents == 0) {
      abandoned_ = attempt([&] { supervisor_(wait, from.pe); });
      if (abandoned_) throw Error(*abandoned_);
    }
    epoll_event event{};
    if (watched[1].revents != 0 && epoll_wait(departures_.get(), &event, 1, 0) == 1) {
      departed = static_cast<int>(event.data.u32);
    }
  }
}

void NodeLink::call_off(int lost) {
  if (std::exchange(lost_pe_, lost) < 0 && is_centre()) {
    DescriptorMessage notice;
    notice.lost_pe = lost;
    for (const Neighbour& neighbour : neighbours_) send_descriptors(neighbour.socket.get(), notice);
  }
  throw lost_pe(identities_, lost, " has left the job");
}

void NodeLink::fail_missing(int owner, bool no_room_here) const {
  if (no_room_here) {
    errno = EMFILE;
    fail_errno(concat("cannot take the descriptor of PE ", owner).c_str());
  }
  fail(GSHMEM_ERR_SYSTEM, "the descriptor of PE ", owner,
       " did not arrive: it has none, or it or PE ", local_pes_[0],
       " has too many open files (raise ulimit -n)");
}

Error lost_pe(const std::vector<PeIdentity>& identities, int pe, const char* rest) {
  const PeIdentity& identity = identities.at(static_cast<size_t>(pe));
  return {GSHMEM_ERR_PEER_LOST, describe_pe(pe, identity.pid, identity.host) + rest};
}

}  // namespace gshmem::impl
