// How much more host memory can be committed before the OOM killer strikes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>

namespace gshmem::impl {

struct Headroom {
  size_t machine = SIZE_MAX;
  size_t cgroup = SIZE_MAX;  // under the tightest limit above this process
};

// Counts the page cache as free. `root` holds proc/ and sys/.
Headroom read_headroom(const std::filesystem::path& root = "/");

}  // namespace gshmem::impl
