// counting-launcher PES COMMAND...: a PMI-1 launcher that reports what its PEs have asked of it.
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <iostream>
#include <map>
#include <vector>

#include "bootstrap/socket.hpp"

namespace gshmem::impl {
namespace {

std::string value_of(const std::string& line, const std::string& name) {
  const size_t start = line.find(name + '=') + name.size() + 1;
  return line.substr(start, line.find_first_of(" \n", start) - start);
}

class Launcher {
 public:
  Launcher(int size, char** command) {
    setenv("PMI_SIZE", concat(size).c_str(), 1);
    for (int rank = 0; rank < size; ++rank) {
      std::array<int, 2> ends{};
      if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_errno("pair");
      const Descriptor theirs(ends[1]);
      sockets_.push_back({ends[0], POLLIN, 0});
      if (fork() != 0) continue;
      setenv("PMI_RANK", concat(rank).c_str(), 1);
      setenv("PMI_FD", concat(dup(theirs.get())).c_str(), 1);
      execvp(command[0], command);
      _exit(EXIT_FAILURE);
    }
  }

  void serve() {
    for (size_t open = sockets_.size(); open > 0 && wait_for_any(sockets_, never);) {
      for (pollfd& socket : sockets_) {
        if (socket.revents == 0) continue;
        std::array<char, 2048> line{};  // a client sends one line at a time, in one piece
        if (read(socket.fd, line.data(), line.size() - 1) > 0) {
          answer(socket.fd, line.data());
        } else {
          socket.fd = -1;
          --open;
        }
      }
    }
    std::cout << "barriers " << barriers_ / sockets_.size() << ", puts " << store_.size()
              << " of at most " << longest_value_ << " bytes, gets " << gets_ << '\n';
  }

 private:
  static void reply(int socket, const std::string& text) {
    const std::string line = concat("cmd=", text, '\n');
    send_all(socket, line.data(), line.size(), never);
  }

  void answer(int socket, const std::string& line) {
    const std::string command = value_of(line, "cmd");
    if (command == "init") return reply(socket, "response_to_init pmi_version=1 rc=0");
    if (command == "get_maxes") return reply(socket, "maxes vallen_max=1024");
    if (command == "get_my_kvsname") return reply(socket, "my_kvsname kvsname=store");
    if (command == "finalize") return reply(socket, "finalize_ack");
    if (command == "put") {
      const std::string& value = store_[value_of(line, "key")] = value_of(line, "value");
      longest_value_ = std::max(longest_value_, value.size());
      return reply(socket, "put_result rc=0");
    }
    if (command == "get") {
      ++gets_;
      return reply(socket, "get_result rc=0 value=" + store_[value_of(line, "key")]);
    }
    if (++barriers_ % sockets_.size() != 0) return;
    for (const pollfd& each : sockets_) reply(each.fd, "barrier_out");
  }

  std::vector<pollfd> sockets_;
  std::map<std::string, std::string> store_;
  size_t barriers_ = 0;
  size_t gets_ = 0;
  size_t longest_value_ = 0;
};

}  // namespace
}  // namespace gshmem::impl

int main(int /*argc*/, char** argv) {
  using namespace gshmem::impl;
  bool failed = attempt([&] { Launcher(std::stoi(argv[1]), argv + 2).serve(); }).has_value();
  for (int status = 0; wait(&status) > 0;) failed |= status != 0;
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
