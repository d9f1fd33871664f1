#include "support/log.hpp"

#include <array>
#include <cstdio>

namespace gshmem::impl {

void Log::write(LogLevel level, const std::string& message) const {
  constexpr std::array labels{"", "error", "warning", "info", "debug"};
  const std::string who = pe_ < 0 ? "gshmem" : concat("gshmem PE ", pe_);
  // One write keeps the lines of different PEs apart.
  const std::string line =
      concat(who, ": ", labels[static_cast<size_t>(level)], ": ", message, '\n');
  (void)std::fputs(line.c_str(), stderr);
}

namespace {

// A plain array needs no memory when that has run out, and no destructor when a thread ends.
thread_local std::array<char, 1536> last_message;
thread_local bool is_unread_refusal;

}  // namespace

void set_last_error(gshmem_status_t status, const char* call, int pe, const char* cause) noexcept {
  (void)(pe < 0 ? std::snprintf(last_message.data(), last_message.size(), "%s: %s", call, cause)
                : std::snprintf(last_message.data(), last_message.size(), "%s on PE %d: %s", call,
                                pe, cause));
  is_unread_refusal = status == GSHMEM_ERR_ARGUMENT;
}

const char* read_last_error() noexcept {
  is_unread_refusal = false;
  return last_message.data();
}

void warn_of_ignored_refusal(const Log& log) {
  if (!is_unread_refusal) return;
  log(LogLevel::warn, "a call was refused, and the program did not ask why: ", read_last_error());
}

}  // namespace gshmem::impl
