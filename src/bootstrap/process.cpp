#include "bootstrap/process.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>

#include "support/descriptor.hpp"
#include "support/error.hpp"

namespace gshmem::impl {

ProcessName ProcessName::mine() {
  ProcessName name{{}, getpid()};
  gethostname(name.host.data(), name.host.size());
  return name;
}

std::string ProcessName::host_name() const { return {host.begin(), std::ranges::find(host, '\0')}; }

std::string ProcessName::as_pe(int pe) const { return describe_pe(pe, pid, host_name()); }

std::string describe_pe(int pe, int pid, const std::string& host) {
  return concat("PE ", pe, " (pid ", pid, " on ", host, ")");
}

std::string read_small_file(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> buffer{};
  const ssize_t bytes = file ? read(file.get(), buffer.data(), buffer.size()) : 0;
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(bytes, 0))};
}

std::string boot_id() {
  // Unlike a missing /proc, a lack of descriptors must not make this process a host of its own.
  errno = 0;
  const std::string boot = read_small_file("/proc/sys/kernel/random/boot_id");
  if (boot.empty() && errno == EMFILE) fail_errno("cannot read the boot id");
  return boot.empty() ? ProcessName::mine().host_name() : boot;
}

uint64_t namespace_id(const char* kind) {
  struct stat status{};
  const bool known = stat(concat("/proc/thread-self/ns/", kind).c_str(), &status) == 0 ||
                     stat(concat("/proc/self/ns/", kind).c_str(), &status) == 0;
  return known ? status.st_ino : 0;
}

int own_pid() {
  // A fork wipes this page. Emulators that ignore advice also accept advice that does not exist.
  static auto* const known = []() -> std::atomic<int>* {
    void* page =
        mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const bool is_wiped = page != MAP_FAILED && madvise(page, sizeof(int), -1) != 0 &&
                          madvise(page, sizeof(int), MADV_WIPEONFORK) == 0;
    return is_wiped ? new (page) std::atomic<int>(0) : nullptr;
  }();
  if (known == nullptr) return getpid();
  if (*known == 0) *known = getpid();
  return *known;
}

int parent_of(int pid) {
  // "pid (name) S parent ...", where the name may hold anything.
  const std::string status = read_small_file(concat("/proc/", pid, "/stat"));
  const size_t name_end = status.rfind(") ");
  if (name_end == std::string::npos) return 0;
  const size_t start = name_end + std::string_view(") S ").size();
  return to_int(status.substr(start, status.find(' ', start) - start)).value_or(0);
}

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<int> to_int(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace gshmem::impl
