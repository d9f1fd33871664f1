#include "tools/run/children.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "bootstrap/process.hpp"
#include "support/descriptor.hpp"

namespace gshmem::impl::run {
namespace {

sigset_t inherited_mask;

std::string hint_for(const char* program, int code) {
  const bool only_here =
      code == ENOENT && std::strchr(program, '/') == nullptr && access(program, X_OK) == 0;
  return only_here ? concat(" (it is not in PATH; try ./", program, ")") : "";
}

}  // namespace

CannotRun::CannotRun(const char* program, int code)
    : Error(GSHMEM_ERR_SYSTEM,
            concat("cannot run ", program, ": ", std::generic_category().message(code),
                   hint_for(program, code))),
      exit_status_(code == ENOENT ? status_not_found : status_cannot_run) {}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_errno("cannot make a pipe");
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

void block_signals() {
  sigset_t all;
  sigfillset(&all);
  sigdelset(&all, SIGTSTP);  // the shell waits for this process to stop with the PEs
  sigdelset(&all, SIGTTIN);
  pthread_sigmask(SIG_BLOCK, &all, &inherited_mask);
  (void)std::signal(SIGCHLD, SIG_DFL);  // were it ignored, exit statuses would be lost
}

int spawn(char* const* command, const std::function<void()>& prepare) {
  Pipe failure;
  const int parent = getpid();
  const int child = fork();
  if (child < 0) fail_errno("cannot start a process");
  int code = 0;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(status_own_failure);
    prepare();
    pthread_sigmask(SIG_SETMASK, &inherited_mask, nullptr);
    execvp(command[0], command);
    code = errno;
    _exit(write(failure.writer.get(), &code, sizeof code) > 0 ? status_cannot_run
                                                              : status_own_failure);
  }
  failure.writer.reset();
  if (read(failure.reader.get(), &code, sizeof code) > 0) throw CannotRun(command[0], code);
  return child;
}

std::string describe_end(int wait_status) {
  if (WIFEXITED(wait_status)) return concat("exited with status ", WEXITSTATUS(wait_status));
  return concat("was ended by signal ", WTERMSIG(wait_status), " (",
                strsignal(WTERMSIG(wait_status)), ")");
}

int exit_status_of(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                : status_of_signal_0 + WTERMSIG(wait_status);
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

std::vector<int> list_children() {
  std::vector<int> children;
  siginfo_t any{};
  if (waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT) != 0) return children;  // skip the search
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const std::optional<int> pid = to_int(entry.path().filename().native());
    if (pid && parent_of(*pid) == getpid()) children.push_back(*pid);
  }
  return children;
}

void end_descendants(const std::function<bool(int pid)>& is_spared) {
  // Only children are signalled, since their numbers cannot be reused until they are reaped. Each
  // round makes children of the next generation.
  for (;;) {
    std::vector<int> children = list_children();
    std::erase_if(children, [&](int pid) {
      return (is_spared && is_spared(pid)) || kill(pid, SIGKILL) != 0;
    });
    if (children.empty()) return;
    for (const int pid : children) waitpid(pid, nullptr, 0);
  }
}

void report(const std::string& message) {
  (void)std::fputs(concat("gshmem-run: ", message, '\n').c_str(), stderr);
}

}  // namespace gshmem::impl::run
