#include "memory/headroom.hpp"

#include <algorithm>
#include <fstream>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace gshmem::impl {
namespace {

namespace fs = std::filesystem;

std::ifstream open_text(const fs::path& file) {
  std::ifstream stream(file);
  stream.imbue(std::locale::classic());
  return stream;
}

// Empty also where the file says "max".
std::optional<size_t> read_number(const fs::path& file) {
  size_t number = 0;
  return open_text(file) >> number ? std::optional(number) : std::nullopt;
}

// The sum of the numbers that follow the keys.
std::optional<size_t> read_fields(const fs::path& file, std::initializer_list<std::string> keys) {
  std::ifstream stream = open_text(file);
  std::optional<size_t> sum;
  size_t number = 0;
  for (std::string word; stream >> word;) {
    if (std::ranges::count(keys, word) != 0 && stream >> number) sum = sum.value_or(0) + number;
  }
  return sum;
}

struct CgroupFiles {
  const char* mount;
  const char* limit;
  const char* usage;
  std::string prefix;  // of the counters that include the group's children
};

// In a container the group's own folder may be mounted at the top, so missing ones are skipped.
size_t tightest_limit(const fs::path& root, const CgroupFiles& files, fs::path group) {
  size_t headroom = SIZE_MAX;
  for (group = group.relative_path();; group = group.parent_path()) {
    const fs::path folder = root / files.mount / group;
    constexpr size_t unlimited = size_t{1} << 60;
    if (const size_t limit = read_number(folder / files.limit).value_or(unlimited);
        limit < unlimited) {
      const size_t used = read_number(folder / files.usage).value_or(0);
      const size_t cache = read_fields(folder / "memory.stat", {files.prefix + "active_file",
                                                                files.prefix + "inactive_file"})
                               .value_or(0);
      headroom = std::min(headroom, limit - std::min(limit, used - std::min(used, cache)));
    }
    if (group.empty()) return headroom;
  }
}

}  // namespace

Headroom read_headroom(const fs::path& root) {
  Headroom headroom;
  if (const auto kib = read_fields(root / "proc/meminfo", {"MemAvailable:"})) {
    headroom.machine = *kib << 10;
  }
  const CgroupFiles v1{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
                       "total_"};
  const CgroupFiles v2{"sys/fs/cgroup", "memory.max", "memory.current", ""};
  std::ifstream groups = open_text(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string_view controllers(line.data() + first + 1, second - first - 1);
    if (!controllers.empty() && controllers.find("memory") == std::string_view::npos) continue;
    const size_t left =
        tightest_limit(root, controllers.empty() ? v2 : v1, line.substr(second + 1));
    headroom.cgroup = std::min(headroom.cgroup, left);
  }
  return headroom;
}

}  // namespace gshmem::impl
