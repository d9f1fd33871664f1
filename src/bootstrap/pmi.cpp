// The PMI-1 wire protocol, lines of name=value words, on the socket that PMI_FD names.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>

#include "bootstrap/key_value_store.hpp"
#include "bootstrap/libraries.hpp"
#include "bootstrap/process.hpp"
#include "bootstrap/providers.hpp"
#include "bootstrap/socket.hpp"

namespace gshmem::impl {
namespace {

std::string_view field(std::string_view line, std::string_view name) {
  while (!line.empty()) {
    const std::string_view word = line.substr(0, line.find(' '));
    if (word.starts_with(name) && word.substr(name.size()).starts_with('=')) {
      return word.substr(name.size() + 1);
    }
    line.remove_prefix(std::min(word.size() + 1, line.size()));
  }
  return {};
}

// The process's one connection. It cannot be reopened, so it lasts until the library is unloaded.
class Client final : public KeyValueStore {
 public:
  explicit Client(milliseconds timeout) {
    rank_ = to_int(environment("PMI_RANK")).value_or(-1);
    size_ = to_int(environment("PMI_SIZE")).value_or(0);
    timeout_ = timeout;
    if (rank_ < 0 || rank_ >= size_) {
      fail(GSHMEM_ERR_BOOTSTRAP, "PMI_FD is set, but PMI_RANK and PMI_SIZE do not name a rank");
    }
    if (pmi_socket_id() == 0) {
      fail(GSHMEM_ERR_BOOTSTRAP, "PMI_FD is ", environment("PMI_FD"),
           ", which is no open socket: a wrapper may have closed it", single_pe_advice);
    }
    socket_ = Descriptor(fcntl(*to_int(environment("PMI_FD")), F_DUPFD_CLOEXEC, 0));
    if (!socket_) fail_errno("cannot use PMI_FD");
    const std::string greeting = ask("init pmi_version=1 pmi_subversion=1", "response_to_init");
    if (field(greeting, "pmi_version") != "1") fail_answer("init", greeting);
    const std::string limits = ask("get_maxes", "maxes");
    value_size_ = std::min(to_int(field(limits, "vallen_max")).value_or(0), longest_value);
    if (value_size_ < 3) fail_answer("get_maxes", limits);
    store_ = field(ask("get_my_kvsname", "my_kvsname"), "kvsname");
  }

  void finalize() {
    // An MPI that was loaded later has taken the connection over.
    if (getpid() != owner_ || is_broken() || mpi_state() > MpiState::not_initialized) return;
    timeout_ = std::chrono::seconds(5);
    attempt([&] { ask("finalize", "finalize_ack"); });
  }

 private:
  void put(const std::string& key, const std::string& value) override {
    ask(concat("put kvsname=", store_, " key=", key, " value=", value), "put_result");
  }

  void fence() override { ask("barrier_in", "barrier_out", "not every PE reached gshmem_init"); }

  std::string get(int /*pe*/, const std::string& key) override {
    const std::string answer = ask(concat("get kvsname=", store_, " key=", key), "get_result");
    return std::string(field(answer, "value"));
  }

  std::string ask(const std::string& request, std::string_view expected,
                  const char* if_late = "the launcher did not answer on PMI_FD") {
    constexpr size_t longest_answer = 4096;
    const Deadline deadline = after(timeout_);
    const std::string line = concat("cmd=", request, '\n');
    send_all(socket_.get(), line.data(), line.size(), deadline);  // the receive notices a failure
    std::string answer;
    while (!answer.ends_with('\n') && answer.size() < longest_answer) {
      if (!wait_for(socket_.get(), POLLIN, deadline)) fail_late(if_late, timeout_);
      std::array<char, 1024> buffer{};
      const ssize_t bytes = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
      if (bytes < 0 && (errno == EINTR || errno == EAGAIN)) continue;
      if (bytes <= 0) fail(GSHMEM_ERR_BOOTSTRAP, "the launcher has closed PMI_FD");
      answer.append(buffer.data(), static_cast<size_t>(bytes));
    }
    answer.pop_back();
    if (field(answer, "cmd") != expected || to_int(field(answer, "rc")).value_or(0) != 0) {
      fail_answer(request.substr(0, request.find(' ')), answer);
    }
    return answer;
  }

  [[noreturn]] static void fail_answer(const std::string& command, const std::string& answer) {
    fail(GSHMEM_ERR_BOOTSTRAP, "the launcher answered the PMI-1 command ", command, " with '",
         answer.substr(0, 200), "'");
  }

  pid_t owner_ = getpid();
  Descriptor socket_;
  std::string store_;
};

Client* client;

// This runs after the program's exit handlers and destructors, which may start a job.
__attribute__((destructor)) void finalize_pmi() {
  if (client != nullptr) client->finalize();
}

}  // namespace

uint64_t pmi_socket_id() {
  struct stat status{};
  const int fd = to_int(environment("PMI_FD")).value_or(-1);
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

Bootstrap open_pmi(const Settings& settings) {
  static auto* const connected = client = new Client(settings.init_timeout);
  return connected->bootstrap("pmi", settings.init_timeout);
}

}  // namespace gshmem::impl
