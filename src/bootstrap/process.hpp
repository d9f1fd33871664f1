// Facts about processes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gshmem::impl {

// Plain bytes, to be sent to other PEs.
struct ProcessName {
  std::array<char, 68> host;
  int32_t pid;

  static ProcessName mine();
  [[nodiscard]] std::string host_name() const;

  [[nodiscard]] std::string as_pe(int pe) const;
};

// "PE 3 (pid 4711 on node7)".
std::string describe_pe(int pe, int pid, const std::string& host);

// The start of a small file such as those in /proc. Empty if it cannot be read.
std::string read_small_file(const std::string& path);

// Names the running kernel, though a container may have an id of its own.
std::string boot_id();

// Tells the calling thread's namespace of a kind, such as "net", from the kernel's others. Or 0.
uint64_t namespace_id(const char* kind);

// getpid(), mostly without its system call.
int own_pid();

// 0 if it is not known.
int parent_of(int pid);

// Empty if the variable is not set.
std::string_view environment(const char* name);

// Empty unless the whole text is a number.
std::optional<int> to_int(std::string_view text);

}  // namespace gshmem::impl
