#include "tools/run/group_witness.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "support/error.hpp"
#include "support/thread.hpp"

namespace gshmem::impl::run {
namespace {

// Accepts the signal if it is pending, or arrives in time.
bool take(int signal, long nanoseconds) {
  sigset_t one;
  sigemptyset(&one);
  sigaddset(&one, signal);
  const timespec patience{0, nanoseconds};
  return sigtimedwait(&one, nullptr, &patience) == signal;
}

[[noreturn]] void answer_questions(int socket) {
  // Under the launcher's name, a signal from pkill would look like one to the group.
  prctl(PR_SET_NAME, "gshmem-witness");
  std::memset(program_invocation_name, 0, std::strlen(program_invocation_name));
  // timeout(1) signals its child first and the group next.
  constexpr long nanoseconds = 20'000'000;
  for (int signal = 0; recv(socket, &signal, sizeof signal, 0) > 0;) {
    const bool got_it = take(signal, nanoseconds);
    send(socket, &got_it, sizeof got_it, 0);
  }
  _exit(0);
}

}  // namespace

GroupWitness::GroupWitness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    fail_errno("cannot open a socket");
  }
  socket_ = Descriptor(ends[0]);
  const Descriptor childs_end(ends[1]);
  const SignalsBlocked blocked;
  pid_ = fork();
  if (pid_ < 0) fail_errno("cannot start a process");
  if (pid_ > 0) return;
  socket_.reset();
  answer_questions(childs_end.get());
}

GroupWitness::~GroupWitness() {
  if (getpid() != parent_) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool GroupWitness::also_got(int signal) const {
  kill(pid_, SIGCONT);  // it may have been stopped with the group
  bool got_it = false;
  send(socket_.get(), &signal, sizeof signal, MSG_NOSIGNAL);
  recv(socket_.get(), &got_it, sizeof got_it, 0);
  if (got_it) take(signal, 0);  // a second one, which merged with the first in the child
  return got_it;
}

}  // namespace gshmem::impl::run
