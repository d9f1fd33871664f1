// The front process of gshmem-run takes the caller's signals, and its child, the supervisor, runs
// the job. If either is killed, the other ends the job.
#include <fcntl.h>
#include <getopt.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "bootstrap/process.hpp"
#include "tools/run/children.hpp"
#include "tools/run/group_witness.hpp"
#include "tools/run/supervisor.hpp"

namespace gshmem::impl::run {
namespace {

constexpr const char* usage = R"(Usage: gshmem-run -n PES [OPTION...] PROGRAM [ARGUMENT...]
Run PROGRAM as a gshmem job on this host.

  -n, -np PES        the number of processes
  --bind cores|none  give each PE an equal share of the cores, if they fit (cores)
  --share-gpu        let the PEs' kernels run at once on one NVIDIA GPU, under MPS
  --grace SECONDS    time left to the PEs after a failure or a signal to end (2)
  -h, --help         print this text
  --version          print the version

The exit status is that of the first PE to fail, or 128 plus its signal.
)";

int parse_pes(const char* text) {
  constexpr int most = 1 << 16;
  const int pes = to_int(text).value_or(0);
  if (pes < 1 || pes > most) {
    fail(GSHMEM_ERR_ARGUMENT, "-n takes a number from 1 to ", most, ", not '", text, "'");
  }
  return pes;
}

bool parse_bind(std::string_view text) {
  if (text != "cores" && text != "none") {
    fail(GSHMEM_ERR_ARGUMENT, "--bind takes cores or none, not '", text, "'");
  }
  return text == "cores";
}

std::chrono::milliseconds parse_grace(const char* text) {
  constexpr int most = 86400;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (end != text && *end == '\0' && seconds >= 0 && seconds <= most) {
    return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
  }
  fail(GSHMEM_ERR_ARGUMENT, "--grace takes seconds from 0 to ", most, ", not '", text, "'");
}

// Empty if it has answered --help or --version.
std::optional<Options> parse_options(int argc, char** argv) {
  constexpr std::array<option, 7> known{{{"np", required_argument, nullptr, 'n'},
                                         {"bind", required_argument, nullptr, 'b'},
                                         {"share-gpu", no_argument, nullptr, 's'},
                                         {"grace", required_argument, nullptr, 'g'},
                                         {"help", no_argument, nullptr, 'h'},
                                         {"version", no_argument, nullptr, 'v'},
                                         {}}};
  Options options;
  for (int found = 0; found != -1;) {
    const char* word = argv[optind];
    // "+" stops at the program, whose options are its own.
    found = getopt_long_only(argc, argv, "+:n:h", known.data(), nullptr);
    switch (found) {
      case 'n': options.pes = parse_pes(optarg); break;
      case 'b': options.bind = parse_bind(optarg); break;
      case 's': options.share_gpu = true; break;
      case 'g': options.grace = parse_grace(optarg); break;
      case 'h': (void)std::fputs(usage, stdout); return std::nullopt;
      case 'v':
        std::printf("gshmem-run %d.%d.%d\n", GSHMEM_VERSION_MAJOR, GSHMEM_VERSION_MINOR,
                    GSHMEM_VERSION_PATCH);
        return std::nullopt;
      case ':': fail(GSHMEM_ERR_ARGUMENT, word, " needs a value");
      case '?': fail(GSHMEM_ERR_ARGUMENT, "unknown option ", word);
      default: break;
    }
  }
  if (options.pes == 0) fail(GSHMEM_ERR_ARGUMENT, "give the number of PEs with -n");
  if (optind == argc) fail(GSHMEM_ERR_ARGUMENT, "give a program to run");
  options.command = &argv[optind];
  return options;
}

// Signals that the caller ignores, as under nohup, stay ignored.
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

// Keeps the descriptors of the PEs, too, off a standard stream that the caller has closed.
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

}  // namespace
}  // namespace gshmem::impl::run

int main(int argc, char** argv) {
  using namespace gshmem::impl;
  using namespace gshmem::impl::run;
  try {
    const std::optional<Options> options = parse_options(argc, argv);
    return options ? launch(*options) : 0;
  } catch (const std::exception&) {
    const Error error = current_error();
    report(concat(error.what(), error.status() == GSHMEM_ERR_ARGUMENT ? " (see --help)" : ""));
    return status_own_failure;
  }
}
