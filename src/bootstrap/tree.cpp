// The tree is binomial, so a subtree is a range of PEs, and a gather is a concatenation. Where a
// node has a power of two of consecutive PEs, only its first has links to other nodes.
#include "bootstrap/tree.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "bootstrap/auth_listener.hpp"
#include "bootstrap/frame.hpp"
#include "bootstrap/handshake.hpp"
#include "bootstrap/process.hpp"
#include "bootstrap/providers.hpp"
#include "bootstrap/tcp.hpp"
#include "support/bytes.hpp"
#include "support/log.hpp"

namespace gshmem::impl {
namespace {

// After this, a firewall is taken to be in the way.
constexpr milliseconds time_to_cross_nodes{10'000};
// A PE waits this much longer than its children do, so that the one nearest to a late PE names it.
constexpr milliseconds time_per_level{200};

int parent_in_tree(int pe) { return pe & (pe - 1); }

int subtree_size(int pe, int size) { return pe == 0 ? size : std::min(pe & -pe, size - pe); }

// The parent, if there is one, and then the children in rising order.
std::vector<int> neighbours_in_tree(int pe, int size) {
  std::vector<int> pes;
  if (pe != 0) pes.push_back(parent_in_tree(pe));
  for (int64_t step = 1; step < subtree_size(pe, size); step *= 2) {
    pes.push_back(pe + static_cast<int>(step));
  }
  return pes;
}

// All that passes through the launcher.
struct Endpoint {
  Key key;
  uint64_t reach;  // equal for PEs that can connect over Unix sockets; 0 if this one has no socket
  uint16_t port;   // 0 without TCP
  AddressCounts counts;
  std::array<uint32_t, 17> addresses;
};
static_assert(sizeof(Endpoint) == 128);  // 256 digits, where a launcher takes only text

// This PE's sockets, before it knows which of them its children need.
struct Listeners {
  void open() {
    const std::string place = concat(boot_id(), ' ', namespace_id("net"), ' ', geteuid());
    endpoint.key = Key::random();
    local = listen_locally(endpoint.key.socket_name());
    if (const std::vector<IpAddress> addresses = host_addresses(); !addresses.empty()) {
      endpoint.counts = pack_addresses(addresses, endpoint.addresses);
      remote = reserve_port();
      if (remote) endpoint.port = port_of(remote);
    }
    spare = open_socket(AF_UNIX);
    if (local) endpoint.reach = checksum(std::as_bytes(std::span(place))) | 1U;
  }

  Endpoint endpoint{};
  Descriptor local;
  Descriptor remote;  // accepts nothing unless a child is on another node
  Descriptor spare;   // so that the parent does not wait for a child that has none left
};

class Tree {
 public:
  Tree(int me, int size, milliseconds timeout) : me_(me), size_(size), timeout_(timeout) {
    for (const int pe : neighbours_in_tree(me, size)) links_.push_back({pe, {}, {}});
  }

  // `theirs` are the neighbours' endpoints. It succeeds on every PE or on none: a PE that fails
  // closes its sockets, and so the closing barrier cannot complete.
  void connect(Listeners own, std::span<const Endpoint> theirs) try {
    const Endpoint& mine = own.endpoint;
    if (mine.reach == 0) fail(GSHMEM_ERR_SYSTEM, "PE ", me_, " cannot open a socket");
    const Deadline remote_deadline = after(std::min(time_to_cross_nodes, timeout_ / 2));
    const std::span below = theirs.last(children().size());
    const bool spans_nodes =
        std::ranges::any_of(below, [&](const Endpoint& each) { return each.reach != mine.reach; });
    if (!spans_nodes || listen(own.remote.get(), INT_MAX) != 0) own.remote.reset();
    own.spare.reset();

    if (me_ != 0) join_parent(theirs[0], theirs[0].reach == mine.reach, remote_deadline);
    if ((spans_nodes && !own.remote) || std::ranges::count(below, 0U, &Endpoint::reach) != 0) {
      fail(GSHMEM_ERR_SYSTEM, "no socket can join PE ", me_, " to the PEs below it");
    }
    if (!below.empty()) {
      AuthListener listener(std::move(own.local), mine.key, static_cast<int>(below.size()));
      if (spans_nodes) listener.add(std::move(own.remote));
      admit_children(listener, spans_nodes ? remote_deadline : after(timeout_));
    }
    distribute(gather({}, 0), 0);
  } catch (const Error& error) {
    tell_neighbours(error);
    throw;
  }

  void allgather(const void* mine, void* all, size_t bytes) try {
    const std::string parts =
        distribute(gather({static_cast<const char*>(mine), bytes}, bytes), bytes);
    parts.copy(static_cast<char*>(all), parts.size());
  } catch (const Error& error) {
    tell_neighbours(error);
    throw;
  }

 private:
  struct Link {
    int pe;
    Descriptor socket;
    ProcessName process;

    [[nodiscard]] std::string name() const { return process.as_pe(pe); }
  };

  std::span<Link> children() { return std::span(links_).subspan(me_ == 0 ? 0 : 1); }

  // `pes` is the size of the subtree whose waits must end first.
  [[nodiscard]] Deadline deadline_above(int pes) const {
    const Deadline deadline = after(timeout_);
    const auto levels = std::bit_width(static_cast<unsigned>(pes));
    return deadline == never ? never : deadline + levels * time_per_level;
  }

  void join_parent(const Endpoint& endpoint, bool is_local, Deadline remote_deadline) {
    Link& parent = links_[0];
    const Deadline deadline = after(timeout_);
    if (is_local) {
      parent.socket = call_locally(endpoint.key, deadline);
    } else if (endpoint.port != 0) {
      Dialer dialer(endpoint.key, unpack_addresses(endpoint.counts, endpoint.addresses),
                    {&endpoint.port, 1});
      for (milliseconds pause{1}; !parent.socket; pause += pause / 4 + milliseconds(1)) {
        if (Clock::now() >= remote_deadline) fail_unconnected(me_, parent.pe);
        parent.socket = dialer.dial(std::min(after(pause), remote_deadline));
      }
    }
    const Hello hello = Hello::mine(me_, size_, timeout_);
    const int socket = parent.socket.get();
    if (send_all(socket, &hello, sizeof hello, deadline) != Transfer::done ||
        receive_all(socket, &parent.process, sizeof parent.process, deadline) != Transfer::done) {
      fail(GSHMEM_ERR_SYSTEM, "PE ", parent.pe, " did not accept PE ", me_);
    }
  }

  void admit_children(AuthListener& listener, Deadline deadline) {
    const ProcessName own_name = ProcessName::mine();
    for (const Link& awaited : children()) {
      while (!awaited.socket) {
        if (Clock::now() >= deadline) fail_unconnected(awaited.pe, me_);
        for (Arrival& arrival : listener.wait({}, deadline)) {
          const std::span links = children();
          const auto child = std::ranges::find(links, arrival.hello.rank, &Link::pe);
          if (child == links.end()) continue;
          *child = {child->pe, std::move(arrival.socket), arrival.hello.process};
          send_all(child->socket.get(), &own_name, sizeof own_name, deadline);
        }
      }
    }
  }

  [[noreturn]] static void fail_unconnected(int child, int parent) {
    fail(GSHMEM_ERR_TIMEOUT, "PE ", child, " could not connect to PE ", parent);
  }

  // The parts of this PE's subtree. The parent is watched too, since it may send an error.
  std::string gather(std::string_view mine, size_t bytes) {
    const int pes = subtree_size(me_, size_);
    const Deadline deadline = deadline_above(pes - 1);
    std::string parts(mine);
    parts.resize(bytes * pes);
    std::vector<pollfd> watched;
    watched.reserve(links_.size());
    for (const Link& link : links_) watched.push_back({link.socket.get(), POLLIN, 0});
    for (size_t missing = children().size(); missing > 0;) {
      if (!wait_for_any(watched, deadline)) {
        size_t late = links_.size() - children().size();
        while (watched[late].fd < 0) ++late;
        fail_silent(links_[late]);
      }
      for (size_t i = 0; i < links_.size(); ++i) {
        if (watched[i].revents == 0) continue;
        const Link& link = links_[i];
        const std::string theirs = receive(link, bytes * subtree_size(link.pe, size_), deadline);
        if (link.pe < me_) fail_sizes_differ(link.pe, me_);
        theirs.copy(&parts[bytes * (link.pe - me_)], theirs.size());
        watched[i].fd = -1;
        --missing;
      }
    }
    return parts;
  }

  // Passes a subtree's parts up, and the parts of all PEs down. A failed send shows at the next
  // receive.
  std::string distribute(std::string parts, size_t bytes) {
    if (me_ != 0) {
      send_frame(links_[0].socket.get(), GSHMEM_OK, parts, after(timeout_));
      parts = receive(links_[0], bytes * size_, deadline_above(size_));
    }
    const std::span links = children();
    for (auto child = links.rbegin(); child != links.rend(); ++child) {  // the largest first
      send_frame(child->socket.get(), GSHMEM_OK, parts, after(timeout_));
    }
    return parts;
  }

  [[nodiscard]] std::string receive(const Link& link, size_t bytes, Deadline deadline) const {
    Frame frame;
    const Transfer result = receive_frame(link.socket.get(), frame, bytes + largest_part, deadline);
    if (result == Transfer::late) fail_silent(link);
    if (result == Transfer::closed) {
      fail(GSHMEM_ERR_PEER_LOST, link.name(), " ended or gave up during start-up");
    }
    if (frame.status != GSHMEM_OK) throw Error(frame.status, frame.payload);
    if (frame.payload.size() != bytes) fail_sizes_differ(me_, link.pe);
    return std::move(frame.payload);
  }

  [[noreturn]] void fail_silent(const Link& link) const {
    fail_late(link.name() + " did not go on with gshmem_init", timeout_);
  }

  // They do likewise, so every PE learns the cause.
  void tell_neighbours(const Error& error) const {
    for (const Link& link : links_) reject(link.socket, error);
  }

  int me_;
  int size_;
  milliseconds timeout_;
  std::vector<Link> links_;  // as neighbours_in_tree() orders them
};

}  // namespace

Bootstrap connect_tree(Bootstrap launcher, const Settings& settings) {
  const int me = launcher.rank();
  const int size = launcher.size();
  Listeners own;
  attempt([&] { own.open(); });  // the endpoint tells the neighbours of a failure
  std::vector<Endpoint> theirs(neighbours_in_tree(me, size).size());
  launcher.exchange(&own.endpoint, theirs.data(), sizeof(Endpoint), neighbours_in_tree);

  const auto tree = std::make_shared<Tree>(me, size, settings.init_timeout);
  const Outcome failure = attempt([&] { tree->connect(std::move(own), theirs); });
  if (!failure) return {launcher.name(), me, size, std::bind_front(&Tree::allgather, tree)};
  if (me == 0) {
    const bool has_cost_time = failure->status() == GSHMEM_ERR_TIMEOUT;
    Log(settings.log, me)(has_cost_time ? LogLevel::warn : LogLevel::info, failure->what(),
                          ", so all of start-up goes through the bootstrap (", launcher.name(),
                          "), which is slow in a large job");
  }
  return launcher;
}

}  // namespace gshmem::impl
