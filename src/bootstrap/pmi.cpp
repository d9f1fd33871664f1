// The PMI-1 wire protocol, lines of name=value words, on the socket that PMI_FD names.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <mutex>
#include <span>

#include "bootstrap/libraries.hpp"
#include "bootstrap/process.hpp"
#include "bootstrap/providers.hpp"
#include "bootstrap/socket.hpp"
#include "support/bytes.hpp"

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
class Client {
 public:
  explicit Client(milliseconds timeout)
      : rank_(to_int(environment("PMI_RANK")).value_or(-1)),
        size_(to_int(environment("PMI_SIZE")).value_or(0)),
        timeout_(timeout) {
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
    // Two digits a byte, a terminator, and lines that some servers cut at 1024 characters.
    constexpr int longest_value = 512;
    const int value_size = std::min(to_int(field(limits, "vallen_max")).value_or(0), longest_value);
    if (value_size < 3) fail_answer("get_maxes", limits);
    bytes_per_value_ = static_cast<size_t>(value_size - 1) / 2;
    store_ = field(ask("get_my_kvsname", "my_kvsname"), "kvsname");
  }

  void finalize() {
    // An MPI that was loaded later has taken the connection over.
    if (getpid() != owner_ || is_broken_ || mpi_state() > MpiState::not_initialized) return;
    timeout_ = std::chrono::seconds(5);
    attempt([&] { ask("finalize", "finalize_ack"); });
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  void allgather(milliseconds timeout, const void* mine, void* all, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (std::exchange(is_broken_, true)) {
      fail(GSHMEM_ERR_BOOTSTRAP, "PMI cannot be used again after a start-up that failed in it");
    }
    timeout_ = timeout;
    ++exchanges_;
    for_each_piece(rank_, std::span(static_cast<const std::byte*>(mine), bytes),
                   [&](const std::string& place, auto piece) {
                     ask(concat("put ", place, " value=", to_hex(piece)), "put_result");
                   });
    ask("barrier_in", "barrier_out", "not every PE reached gshmem_init");
    for (int pe = 0; pe < size_; ++pe) {
      const std::span part(static_cast<std::byte*>(all) + static_cast<size_t>(pe) * bytes, bytes);
      for_each_piece(pe, part, [&](const std::string& place, auto piece) {
        const std::string answer = ask("get " + place, "get_result");
        if (!from_hex(field(answer, "value"), piece)) fail_sizes_differ(rank_, pe);
      });
    }
    is_broken_ = false;
  }

 private:
  template <class Byte, class Visit>
  void for_each_piece(int pe, std::span<Byte> part, Visit visit) const {
    for (size_t offset = 0; offset < part.size(); offset += bytes_per_value_) {
      visit(concat("kvsname=", store_, " key=gshmem-", exchanges_, '-', pe, '-', offset),
            part.subspan(offset, std::min(bytes_per_value_, part.size() - offset)));
    }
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

  int rank_;
  int size_;
  milliseconds timeout_;
  pid_t owner_ = getpid();
  Descriptor socket_;
  std::string store_;
  size_t bytes_per_value_ = 0;
  std::mutex mutex_;
  size_t exchanges_ = 0;
  bool is_broken_ = false;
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
  return {"pmi", connected->rank(), connected->size(),
          std::bind_front(&Client::allgather, connected, settings.init_timeout)};
}

}  // namespace gshmem::impl
