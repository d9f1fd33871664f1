// How the mock fails.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "support/text.hpp"

namespace gshmem::mock {

// An error number for the caller of an ioctl.
struct Refusal {
  int code;
};

// What this thread of a GPU is running, or null.
inline thread_local const char* current_work = nullptr;

// For what would crash, hang or corrupt on hardware, and for what the mock does not know. It ends
// the process, as the runtime does after a GPU's memory fault.
template <class... Parts>
[[noreturn]] void fault(const Parts&... parts) {
  const std::string where = current_work != nullptr ? impl::concat(", in ", current_work) : "";
  (void)std::fputs(impl::concat("mock amdgpu: ", parts..., where, '\n').c_str(), stderr);
  std::abort();
}

}  // namespace gshmem::mock
