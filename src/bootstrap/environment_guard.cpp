#include "bootstrap/environment_guard.hpp"

#include <map>
#include <mutex>

#include "bootstrap/process.hpp"
#include "bootstrap/socket.hpp"
#include "support/bytes.hpp"

namespace gshmem::impl {
namespace {

struct Mark {
  int pid;
  Descriptor listener;
};

struct Marks {
  std::mutex mutex;
  std::map<std::string, Mark> by_place;
};

Marks& marks() {
  static auto* const instance = new Marks;  // exit handlers may start jobs or programs
  return *instance;
}

std::string mark_name(int pid, const std::string& place) {
  return concat("gshmem-pe-", pid, '-', checksum(std::as_bytes(std::span(place))));
}

}  // namespace

void take_place(const std::string& place) {
  const std::scoped_lock lock(marks().mutex);
  if (marks().by_place.contains(place)) return;
  marks().by_place[place] = {getpid(), listen_locally(mark_name(getpid(), place))};
}

bool ancestor_holds_place(const std::string& place) {
  const std::scoped_lock lock(marks().mutex);
  if (const auto mark = marks().by_place.find(place); mark != marks().by_place.end()) {
    return mark->second.pid != getpid();  // a fork copied it
  }
  for (int pid = getppid(); pid > 0; pid = parent_of(pid)) {
    // Nobody accepts these connections, so after many children the backlog is full.
    errno = 0;
    if (connect_locally(mark_name(pid, place), Clock::now()) || errno == EAGAIN) return true;
  }
  return false;
}

}  // namespace gshmem::impl
