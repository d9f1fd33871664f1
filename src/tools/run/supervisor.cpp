#include "tools/run/supervisor.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <optional>

#include "bootstrap/providers.hpp"
#include "support/bytes.hpp"
#include "tools/run/binding.hpp"
#include "tools/run/children.hpp"
#include "tools/run/mps.hpp"
#include "tools/run/server.hpp"

namespace gshmem::impl::run {
namespace {

constexpr std::chrono::seconds from_term_to_kill{1};
constexpr std::chrono::seconds time_to_die{2};  // a wrapper may outlive its PE

// The server needs a socket for each PE. Returns the limit that the PEs get.
rlimit raise_file_limit(int pes) {
  constexpr rlim_t spare = 16;
  rlimit inherited{};
  getrlimit(RLIMIT_NOFILE, &inherited);
  if (inherited.rlim_max < static_cast<rlim_t>(pes) + spare) {
    fail(GSHMEM_ERR_SYSTEM, pes, " PEs need more open files than ", inherited.rlim_max,
         " (raise ulimit -n)");
  }
  const rlimit raised{inherited.rlim_max, inherited.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
  return inherited;
}

Descriptor watch_children() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  Descriptor events(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!events) fail_errno("cannot watch for signals");
  return events;
}

bool asks_to_end(int signal) {
  return signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM;
}

class Supervisor {
 public:
  explicit Supervisor(const Options& options) : options_(options), server_(options.pes) {}

  void start() {
    const rlimit file_limit = raise_file_limit(options_.pes);
    const auto shares =
        options_.bind ? share_cores(allowed_cpus(), options_.pes) : std::vector<Cpus>{};
    const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
    setenv(run_size_variable, concat(options_.pes).c_str(), 1);
    setenv(run_job_variable, to_hex(server_.key().tag).c_str(), 1);
    setenv(run_secret_variable, to_hex(server_.key().secret).c_str(), 1);
    for (int pe = 0; pe < options_.pes; ++pe) {
      setenv(run_rank_variable, concat(pe).c_str(), 1);
      const int pid = spawn(options_.command, [&] {
        setrlimit(RLIMIT_NOFILE, &file_limit);
        if (pe > 0) dup2(nothing.get(), STDIN_FILENO);
        if (!shares.empty()) bind_to(shares[static_cast<size_t>(pe)]);
      });
      running_[pid] = pe;
    }
    // The PEs stay in the caller's group, so that they can use its terminal. This process leaves
    // it, so that it can still clean up when that whole group is killed.
    setpgid(0, 0);
    server_.start();
  }

  int wait(const Descriptor& orders) {
    while (!running_.empty()) {
      std::array<pollfd, 2> watched{{{orders.get(), POLLIN, 0}, {child_events_.get(), POLLIN, 0}}};
      if (!wait_for_any(watched, deadline_)) escalate();
      if (watched[0].revents != 0) {
        Order order{};
        if (read(orders.get(), &order, sizeof order) != sizeof order) return status_own_failure;
        forward(order);
      }
      if (watched[1].revents != 0) reap();
    }
    return status_;
  }

 private:
  void forward(const Order& order) {
    for (const auto& [pid, pe] : running_) {
      if (!order.went_to_group || getpgid(pid) != callers_group_) kill(pid, order.signal);
    }
    if (!asks_to_end(order.signal)) return;
    ending_signal_ = order.signal;
    start_grace();
  }

  void reap() {
    // SIGCHLD names the first of the children that have ended; waitpid() goes by age.
    signalfd_siginfo first{};
    int status = 0;
    if (read(child_events_.get(), &first, sizeof first) > 0 && first.ssi_pid != 0) {
      const int pid = waitpid(static_cast<int>(first.ssi_pid), &status, WNOHANG);
      if (pid > 0) note_end(pid, status);
    }
    for (int pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) note_end(pid, status);
  }

  void note_end(int pid, int wait_status) {
    const auto entry = running_.extract(pid);
    if (!entry) return;  // an adopted orphan
    if (wait_status != 0 && status_ == 0) reap_first(server_.dead_pe());
    const std::string message =
        concat(describe_pe(entry.mapped(), pid, ProcessName::mine().host_name()), ' ',
               describe_end(wait_status));
    server_.refuse(message);
    if (wait_status == 0 || status_ != 0) return;
    status_ = exit_status_of(wait_status);
    if (ending_signal_ == 0 && status_ != status_of_signal_0 + SIGPIPE) report(message);
    start_grace();
  }

  // A dying process closes its sockets first, so the PEs that notice can exit before it has.
  void reap_first(int pe) {
    const auto entry = std::ranges::find(running_, pe, &std::pair<const int, int>::second);
    if (entry == running_.end()) return;
    const int pid = entry->first;
    int status = 0;
    for (const Deadline deadline = after(time_to_die); Clock::now() < deadline;) {
      if (waitpid(pid, &status, WNOHANG) > 0) return note_end(pid, status);
      std::this_thread::sleep_for(milliseconds(1));
    }
  }

  void start_grace() {
    if (deadline_ == never && !sent_sigterm_) deadline_ = after(options_.grace);
  }

  void escalate() {
    if (!sent_sigterm_) {
      report(concat("ending ", running_.size(), running_.size() == 1 ? " PE" : " PEs",
                    " still running after the grace period (--grace)"));
      if (status_ == 0) status_ = status_of_signal_0 + ending_signal_;
    }
    for (const auto& [pid, pe] : running_) kill(pid, sent_sigterm_ ? SIGKILL : SIGTERM);
    deadline_ = sent_sigterm_ ? never : after(from_term_to_kill);
    sent_sigterm_ = true;
  }

  const Options& options_;
  pid_t callers_group_ = getpgrp();
  Server server_;
  Descriptor child_events_ = watch_children();
  std::map<int, int> running_;  // pid to PE
  int status_ = 0;
  int ending_signal_ = 0;
  Deadline deadline_ = never;
  bool sent_sigterm_ = false;
};

}  // namespace

int supervise(const Options& options, const Descriptor& orders) {
  adopt_orphans();
  int status = status_own_failure;
  try {
    std::optional<Mps> mps;
    if (options.share_gpu) mps.emplace(options.pes);
    Supervisor supervisor(options);
    supervisor.start();
    status = supervisor.wait(orders);
  } catch (const CannotRun& error) {
    report(error.what());
    status = error.exit_status();
  } catch (const std::exception& error) {
    report(error.what());
  }
  end_descendants();
  return status;
}

}  // namespace gshmem::impl::run
