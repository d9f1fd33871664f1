// Finding the PEs of this node and connecting them.
#include <sys/syscall.h>

#include <algorithm>
#include <map>
#include <set>

#include "bootstrap/auth_listener.hpp"
#include "bootstrap/node_link.hpp"
#include "support/bytes.hpp"

namespace gshmem::impl {
namespace {

// What each PE tells all the others.
struct Location {
  ProcessName process;
  uint64_t boot;               // one running kernel
  uint64_t network_namespace;  // the reach of abstract socket names
  uint64_t pid_namespace;
  uint64_t host_id;
  Key key;  // of this PE's listener, if it is its node's centre
};

void locate_self(Location& here, const Settings& settings) {
  here.process = ProcessName::mine();
  const std::string boot = boot_id();
  here.boot = checksum(std::as_bytes(std::span(boot)));
  here.network_namespace = namespace_id("net");
  here.pid_namespace = namespace_id("pid");
  here.host_id = checksum(std::as_bytes(std::span(settings.host_id)));
  here.key = Key::random();
}

std::string posted_name(const Location& pe) { return concat(pe.key.socket_name(), '-', geteuid()); }

// Containers may each have a boot id of their own. Those that share a network namespace find each
// other's names in it, and take the id of the first.
uint64_t first_boot_in_reach(const std::vector<Location>& all, const Location& here) {
  std::set<uint64_t> tried;
  for (const Location& pe : all) {
    if (pe.network_namespace != here.network_namespace || !tried.insert(pe.boot).second) continue;
    if (pe.boot == here.boot || is_posted(posted_name(pe))) return pe.boot;
  }
  return here.boot;
}

// Collective. A failure of this PE is left in `outcome`.
std::vector<Location> locate_all(Bootstrap& bootstrap, const Settings& settings, Outcome& outcome) {
  Location here{};
  Descriptor posted;
  outcome = attempt([&] {
    locate_self(here, settings);
    posted = post_name(posted_name(here));
  });
  std::vector<Location> all = allgather(bootstrap, here);
  if (std::ranges::count(all, here.boot, &Location::boot) == std::ssize(all)) return all;
  if (!outcome) outcome = attempt([&] { here.boot = first_boot_in_reach(all, here); });
  for (size_t pe = 0; const uint64_t boot : allgather(bootstrap, here.boot)) all[pe++].boot = boot;
  return all;
}

class Linker {
  using Neighbour = NodeLink::Neighbour;

 public:
  Linker(int me, std::vector<Location> all, milliseconds timeout)
      : me_(me), all_(std::move(all)), timeout_(timeout) {
    std::map<std::array<uint64_t, 3>, int> nodes;
    std::map<uint64_t, int> machines;
    std::map<std::array<uint64_t, 2>, int> sockets;
    for (const Location& pe : all_) {
      const auto node =
          nodes.try_emplace({pe.boot, pe.network_namespace, pe.host_id}, nodes.size()).first;
      const auto machine = machines.try_emplace(pe.boot, machines.size()).first;
      const auto reach = sockets.try_emplace({pe.boot, pe.network_namespace}, sockets.size()).first;
      identities_.push_back(
          {pe.process.host_name(), pe.process.pid, node->second, machine->second, reach->second});
    }
    for (int pe = 0; pe < job_size(); ++pe) {
      if (identities_[pe].node == identities_[me].node) local_pes_.push_back(pe);
    }
  }

  // Opens the descriptors first, so that a shortage can be reported before any PE waits for this
  // one.
  void prepare() {
    const int centre = local_pes_[0];
    for (const int pe : local_pes_) {
      if (pe != me_ && (me_ == centre || pe == centre)) {
        neighbours_.push_back({pe, {}, open_process(pe)});
      }
    }
    if (neighbours_.empty()) return;
    socket_ = listen_locally(of(me_).key.socket_name());
    if (!socket_) fail(GSHMEM_ERR_SYSTEM, "the name of this PE's socket is taken");
  }

  std::unique_ptr<NodeLink> link() {
    if (me_ == local_pes_[0]) {
      admit_neighbours();
    } else {
      connect_to_centre();
    }
    return std::make_unique<NodeLink>(me_, std::move(identities_), std::move(local_pes_),
                                      std::move(neighbours_));
  }

 private:
  [[nodiscard]] const Location& of(int pe) const { return all_[static_cast<size_t>(pe)]; }
  [[nodiscard]] int job_size() const { return static_cast<int>(all_.size()); }

  [[nodiscard]] Descriptor open_process(int pe) const {
    const int pid = of(pe).process.pid;
    if (of(pe).pid_namespace != of(me_).pid_namespace || pid == getpid()) return {};
    Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    if (!process && errno == ESRCH) throw lost_pe(identities_, pe, " ended during start-up");
    if (!process && errno == EMFILE) fail_errno("cannot watch the other PEs");
    return process;
  }

  void connect_to_centre() {
    Neighbour& centre = neighbours_[0];
    const Hello hello = Hello::mine(me_, job_size(), timeout_);
    socket_.reset();
    centre.socket = call_locally(of(centre.pe).key, after(timeout_));
    if (!centre.socket) {
      fail(GSHMEM_ERR_BOOTSTRAP, "cannot reach ", of(centre.pe).process.as_pe(centre.pe),
           " on this node: it has failed, or belongs to another user");
    }
    send_all(centre.socket.get(), &hello, sizeof hello, after(timeout_));
  }

  void admit_neighbours() {
    AuthListener auth_listener(std::move(socket_), of(me_).key,
                               static_cast<int>(neighbours_.size()));
    const Deadline deadline = after(timeout_);
    std::map<int, Neighbour*> awaited;
    for (Neighbour& neighbour : neighbours_) awaited[neighbour.pe] = &neighbour;
    while (!awaited.empty()) {
      if (Clock::now() >= deadline) {
        fail_late(pe_list(job_size(), [&](int pe) { return awaited.contains(pe); }) +
                      " did not connect on this node",
                  timeout_);
      }
      std::vector<pollfd> deaths;
      deaths.reserve(neighbours_.size());
      for (const Neighbour& each : neighbours_) deaths.push_back({each.process.get(), POLLIN, 0});
      for (Arrival& arrival : auth_listener.wait(deaths, deadline)) {
        if (auto entry = awaited.extract(arrival.hello.rank)) {
          entry.mapped()->socket = std::move(arrival.socket);
        }
      }
      for (size_t i = 0; i < deaths.size(); ++i) {
        if (deaths[i].revents == 0) continue;
        throw lost_pe(identities_, neighbours_[i].pe, " ended during start-up");
      }
    }
  }

  int me_;
  std::vector<Location> all_;
  milliseconds timeout_;
  std::vector<PeIdentity> identities_;
  std::vector<int> local_pes_;
  std::vector<Neighbour> neighbours_;
  Descriptor socket_;  // the centre's listener; elsewhere it reserves a descriptor for connecting
};

}  // namespace

std::unique_ptr<NodeLink> link_node(Bootstrap& bootstrap, const Settings& settings) {
  Outcome found;
  Linker linker(bootstrap.rank(), locate_all(bootstrap, settings, found), settings.init_timeout);
  agree(bootstrap, found ? found : attempt([&] { linker.prepare(); }));
  std::unique_ptr<NodeLink> link;
  agree(bootstrap, attempt([&] { link = linker.link(); }));
  return link;
}

}  // namespace gshmem::impl
