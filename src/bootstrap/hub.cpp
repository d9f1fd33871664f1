#include "bootstrap/hub.hpp"

#include <algorithm>

#include "bootstrap/providers.hpp"

namespace gshmem::impl {
namespace {

// How long a PE waits beyond its own deadline for the hub to say who is missing.
constexpr std::chrono::seconds time_for_hubs_error{2};

// Does not wait, and discards what the PE has sent.
bool ends_without_goodbye(int socket) {
  for (Frame frame; frame.status == GSHMEM_OK;) {
    const Transfer result = receive_frame(socket, frame, largest_part, Clock::now());
    if (result != Transfer::done) return result == Transfer::closed;
  }
  return false;
}

class HubClient {
 public:
  HubClient(std::string hub, Descriptor socket, const Hello& hello)
      : hub_(std::move(hub)),
        socket_(std::move(socket)),
        rank_(hello.rank),
        size_(hello.size),
        timeout_(hello.timeout_ms) {
    send_all(socket_.get(), &hello, sizeof hello, after(timeout_));
  }

  // The goodbye tells the hub that this PE has not died.
  ~HubClient() { send_frame(socket_.get(), GSHMEM_ERR_ABORTED, {}, Clock::now()); }

  // The hub knows the sources too.
  void exchange(const void* mine, void* parts, size_t bytes, Bootstrap::Sources sources) {
    Deadline deadline = after(timeout_);
    if (deadline != never) deadline += time_for_hubs_error;
    // If sending fails, the hub's error message can still be read.
    send_frame(socket_.get(), GSHMEM_OK, {static_cast<const char*>(mine), bytes}, deadline);
    const size_t total = bytes * sources(rank_, size_).size();
    Frame frame;
    const Transfer result = receive_frame(socket_.get(), frame, total + largest_part, deadline);
    if (result == Transfer::late) fail_late(hub_ + " did not answer", timeout_);
    // A hub that gives up closes at once, so its message may be cut off.
    if (frame.status != GSHMEM_OK) {
      fail(frame.status, frame.payload[0] != '\0' ? frame.payload : hub_ + " ended the start-up");
    }
    if (result == Transfer::closed || frame.payload.size() != total) {
      fail(GSHMEM_ERR_PEER_LOST, hub_, " ended or dropped the connection during start-up");
    }
    frame.payload.copy(static_cast<char*>(parts), total);
  }

 private:
  std::string hub_;
  Descriptor socket_;
  int rank_;
  int size_;
  milliseconds timeout_;
};

}  // namespace

Hub::Hub(int size, Interrupts interrupts)
    : members_(static_cast<size_t>(size)), interrupts_(std::move(interrupts)) {}

void Hub::take_part(const Hello& hello) {
  members_[0].pe.hello = hello;
  mark_present(0);
}

void Hub::admit(AuthListener& auth_listener) {
  std::vector<Arrival> arrivals;
  try {
    while (present_ < members_.size()) {
      std::vector<pollfd> watched = watch_list(0);
      arrivals = auth_listener.wait(watched, deadline_);
      for (Arrival& arrival : arrivals) add(arrival);
      check_progress(watched, " did not reach gshmem_init");
    }
  } catch (const Error& error) {
    for (const Arrival& arrival : arrivals) reject(arrival.socket, error);
    dismiss(error);
    throw;
  }
}

std::string Hub::relay(const std::optional<std::string>& own, Bootstrap::Sources sources) try {
  for (Member& member : members_) member.present = false;
  present_ = 0;
  deadline_ = never;
  std::vector<Frame> parts(members_.size());
  if (own) {
    parts[0].payload = *own;
    mark_present(0);
  }
  while (present_ < members_.size()) {
    std::vector<pollfd> watched = watch_list(POLLIN);
    wait_for_any(watched, deadline_);
    for (size_t rank = 0; rank < members_.size(); ++rank) {
      if (members_[rank].present || std::exchange(watched[rank].revents, 0) == 0) continue;
      mark_present(static_cast<int>(rank));
      const Transfer result = receive_frame(watched[rank].fd, parts[rank], largest_part, deadline_);
      members_[rank].said_goodbye = parts[rank].status != GSHMEM_OK;
      if (result != Transfer::done || members_[rank].said_goodbye) fail_lost(rank);
    }
    check_progress(watched, " did not go on with gshmem_init");
  }

  for (size_t rank = 0; rank < parts.size(); ++rank) {
    if (parts[rank].payload.size() != parts[0].payload.size()) {
      fail_sizes_differ(0, static_cast<int>(rank));
    }
  }
  const auto read_by = [&](int rank) {
    std::string read;
    for (const int pe : sources(rank, static_cast<int>(parts.size()))) read += parts[pe].payload;
    return read;
  };
  for (const Member& member : members_) {
    const auto& [socket, hello] = member.pe;
    // A PE that cannot be reached shows as lost in the next step.
    const Deadline deadline = after(milliseconds(hello.timeout_ms));
    if (socket) send_frame(socket.get(), GSHMEM_OK, read_by(hello.rank), deadline);
  }
  return read_by(0);
} catch (const Error& error) {
  dismiss(error);
  throw;
}

void Hub::add(Arrival& arrival) {
  const Hello& hello = arrival.hello;
  const std::string who = hello.process.as_pe(hello.rank);
  if (hello.protocol != Hello::current_protocol) {
    fail(GSHMEM_ERR_MISMATCH, who, " speaks start-up protocol ", hello.protocol, " instead of ",
         Hello::current_protocol, "; use one version of gshmem throughout");
  }
  if (hello.size != std::ssize(members_) || hello.rank < 0 || hello.rank >= hello.size) {
    fail(GSHMEM_ERR_MISMATCH, who, " expects ", hello.size, " PEs, but the job has ",
         members_.size());
  }
  Member& member = members_[static_cast<size_t>(hello.rank)];
  if (member.present) {
    fail(GSHMEM_ERR_MISMATCH, "two callers of gshmem_init have the same rank: ",
         member.pe.hello.process.as_pe(hello.rank), " and ", who);
  }
  member.pe = std::move(arrival);
  member.pe.hello.timeout_ms = std::max<int64_t>(member.pe.hello.timeout_ms, 0);
  mark_present(member.pe.hello.rank);
}

void Hub::mark_present(int rank) {
  Member& member = members_[static_cast<size_t>(rank)];
  member.present = true;
  ++present_;
  const milliseconds timeout(member.pe.hello.timeout_ms);
  if (const Deadline deadline = after(timeout); deadline < deadline_) {
    deadline_ = deadline;
    timeout_ = timeout;
  }
}

// An entry for each PE, then the two events. A PE that has arrived is watched only for a hang-up.
std::vector<pollfd> Hub::watch_list(short events_if_absent) const {
  std::vector<pollfd> watched;
  watched.reserve(members_.size() + 2);
  for (const Member& member : members_) {
    watched.push_back(
        {member.pe.socket.get(), member.present ? short{POLLRDHUP} : events_if_absent, 0});
  }
  watched.push_back({present_ > 0 ? interrupts_.if_pes_wait : -1, POLLIN, 0});
  watched.push_back({interrupts_.at_once, POLLIN, 0});
  return watched;
}

void Hub::check_progress(const std::vector<pollfd>& watched, const char* missed) {
  if (watched[members_.size()].revents != 0 || watched.back().revents != 0) interrupts_.raise();
  for (size_t rank = 0; rank < members_.size(); ++rank) {
    if (watched[rank].revents != 0) fail_lost(rank);
  }
  if (present_ < members_.size() && Clock::now() >= deadline_) {
    const auto absent = [&](int rank) { return !members_[static_cast<size_t>(rank)].present; };
    fail_late(pe_list(static_cast<int>(members_.size()), absent) + missed, timeout_);
  }
}

// A PE may leave because it has seen another die, so a dead one is named first.
void Hub::fail_lost(size_t rank) {
  const auto dead = std::ranges::find_if(members_, [](const Member& member) {
    return member.pe.socket && !member.said_goodbye && ends_without_goodbye(member.pe.socket.get());
  });
  const Hello& hello = (dead != members_.end() ? *dead : members_[rank]).pe.hello;
  if (dead != members_.end() && interrupts_.note_death) interrupts_.note_death(hello.rank);
  fail(GSHMEM_ERR_PEER_LOST, hello.process.as_pe(hello.rank), " ended or gave up during start-up");
}

void Hub::dismiss(const Error& error) {
  for (Member& member : members_) {
    reject(member.pe.socket, error);
    member.pe.socket.reset();
  }
}

Bootstrap join_hub(const char* name, std::string hub, Descriptor socket, const Hello& hello) {
  const auto client = std::make_shared<HubClient>(std::move(hub), std::move(socket), hello);
  return Bootstrap::selective(name, hello.rank, hello.size,
                              std::bind_front(&HubClient::exchange, client));
}

}  // namespace gshmem::impl
