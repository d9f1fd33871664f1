#include "memory/pages/mappings.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <array>
#include <cinttypes>
#include <climits>
#include <cstdio>
#include <fstream>

#include "support/descriptor.hpp"
#include "support/error.hpp"

namespace gshmem::impl {
namespace {

// Linux 6.11's struct procmap_query, which older headers lack.
struct MapQuery {
  static constexpr uint64_t protection = PROT_READ | PROT_WRITE | PROT_EXEC;  // the same bits
  static constexpr uint64_t shared = 0x8;
  static constexpr uint64_t covering_or_next = 0x10;

  uint64_t size, query_flags, query_address;
  uint64_t start, end, flags, page_size, offset, inode;
  uint32_t device_major, device_minor, name_size, build_id_size;
  uint64_t name_address, build_id_address;
};

// False if the kernel cannot look a mapping up by its address.
bool query_mappings(const char* path, Span span, std::vector<Mapping>& mappings) {
  const Descriptor list(open(path, O_RDONLY | O_CLOEXEC));
  std::array<char, PATH_MAX> name{};
  for (uintptr_t next = span.start; next < span.end; next = mappings.back().pages.end) {
    MapQuery query{};
    query.size = sizeof query;
    query.query_flags = MapQuery::covering_or_next;
    query.query_address = next;
    query.name_size = name.size();
    query.name_address = reinterpret_cast<uintptr_t>(name.data());
    if (ioctl(list.get(), _IOWR('f', 17, MapQuery), &query) != 0) return errno == ENOENT && list;
    if (query.start >= span.end) break;
    mappings.push_back({.pages = {query.start, query.end},
                        .protection = static_cast<int>(query.flags & MapQuery::protection),
                        .shared = (query.flags & MapQuery::shared) != 0,
                        .offset = query.offset,
                        .inode = query.inode,
                        .name = query.name_size != 0 ? name.data() : ""});
  }
  return true;
}

Mapping parse_mapping(const std::string& line) {
  Mapping mapping;
  char rights[5] = "";
  int name = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote them
  if (std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " %4s %zx %*s %" SCNu64 " %n",
                  &mapping.pages.start, &mapping.pages.end, rights, &mapping.offset, &mapping.inode,
                  &name) != 5) {
    fail(GSHMEM_ERR_SYSTEM, "cannot understand this line of /proc/self/maps: ", line);
  }
  mapping.protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                       (rights[2] == 'x' ? PROT_EXEC : 0);
  mapping.shared = rights[3] == 's';
  mapping.name = line.substr(name);
  return mapping;
}

}  // namespace

std::vector<Mapping> mappings_in(Span span) {
  // /proc/self/maps is empty once the main thread has ended.
  const char* path = "/proc/thread-self/maps";
  if (access(path, R_OK) != 0) path = "/proc/self/maps";
  std::vector<Mapping> mappings;
  if (!query_mappings(path, span, mappings)) {
    mappings.clear();
    std::ifstream list(path);
    if (!list) fail_errno("cannot read /proc/self/maps");
    for (std::string line; std::getline(list, line);) {
      Mapping mapping = parse_mapping(line);
      if (mapping.pages.start >= span.end) break;
      if (mapping.pages.end > span.start) mappings.push_back(std::move(mapping));
    }
  }
  // A mapping that another thread changes meanwhile can be listed twice. The later entry holds.
  uintptr_t limit = UINTPTR_MAX;
  for (auto mapping = mappings.rbegin(); mapping != mappings.rend(); ++mapping) {
    mapping->pages.end = std::min(mapping->pages.end, limit);
    limit = std::min(mapping->pages.start, limit);
  }
  std::erase_if(mappings, [](const Mapping& mapping) { return mapping.pages.empty(); });
  return mappings;
}

}  // namespace gshmem::impl
