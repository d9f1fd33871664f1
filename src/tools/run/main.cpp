// The front process of gshmem-run takes the caller's signals, and its child, the supervisor, runs
// the job. If either is killed, the other ends the job.
#include <fcntl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "tools/run/children.hpp"
#include "tools/run/group_witness.hpp"
#include "tools/run/options.hpp"
#include "tools/run/supervisor.hpp"

namespace gshmem::impl::run {
namespace {

// Those that are ignored, as under nohup, stay so.
sigset_t signals_to_take() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);
  }
  return signals;
}

// Returns the supervisor's wait status.
int relay_signals(int supervisor, const Descriptor& orders, const GroupWitness& witness) {
  const sigset_t signals = signals_to_take();
  int status = 0;
  while (waitpid(supervisor, &status, WNOHANG) == 0) {
    const int signal = sigwaitinfo(&signals, nullptr);
    if (signal < 0 || signal == SIGCHLD) continue;
    const Order order{signal, witness.also_got(signal)};
    if (write(orders.get(), &order, sizeof order) < 0) continue;  // it has ended
  }
  return status;
}

// Keeps pipes and sockets from taking the number of a standard stream that the caller closed.
void open_standard_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

int launch(const Options& options) {
  open_standard_streams();
  block_signals();
  adopt_orphans();
  std::vector<int> spared = list_children();  // inherited, as from "> >(tee log)"
  const GroupWitness witness;
  spared.push_back(witness.pid());
  Pipe orders;
  const int supervisor = fork();
  if (supervisor < 0) fail_errno("cannot start a process");
  if (supervisor == 0) {
    orders.writer.reset();
    return supervise(options, orders.reader);
  }
  orders.reader.reset();
  const int status = relay_signals(supervisor, orders.writer, witness);
  if (WIFSIGNALED(status)) {
    report("the supervising process " + describe_end(status));
    end_descendants([&](int pid) { return std::ranges::count(spared, pid) > 0; });
  }
  return exit_status_of(status);
}

int run_command_line(int argc, char** argv) {
  try {
    const std::optional<Options> options = parse_options(argc, argv);
    return options ? launch(*options) : 0;
  } catch (const std::exception&) {
    const Error error = current_error();
    report(concat(error.what(), error.status() == GSHMEM_ERR_ARGUMENT ? " (see --help)" : ""));
    return status_own_failure;
  }
}

}  // namespace
}  // namespace gshmem::impl::run

int main(int argc, char** argv) { return gshmem::impl::run::run_command_line(argc, argv); }
