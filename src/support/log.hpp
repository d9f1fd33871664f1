// Diagnostics: the log on standard error, and each thread's last error.
#pragma once

#include <gshmem.h>
#include <string>

#include "support/text.hpp"

namespace gshmem::impl {

enum class LogLevel { off, error, warn, info, debug };

class Log {
 public:
  // `pe` is negative while it is not yet known.
  explicit Log(LogLevel level = LogLevel::warn, int pe = -1) : level_(level), pe_(pe) {}

  template <class... Parts>
  void operator()(LogLevel level, const Parts&... parts) const {
    if (level <= level_) write(level, concat(parts...));
  }

  [[nodiscard]] int pe() const { return pe_; }

 private:
  void write(LogLevel level, const std::string& message) const;

  LogLevel level_;
  int pe_;
};

// `pe` is negative if the call has no job.
void set_last_error(gshmem_status_t status, const char* call, int pe, const char* cause) noexcept;
const char* read_last_error() noexcept;

// A program that ignores a refused call goes on to hang, or to give wrong results. This warns of
// such a call, once, unless its message has been read.
void warn_of_ignored_refusal(const Log& log);

}  // namespace gshmem::impl
