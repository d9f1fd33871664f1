// The calling thread's latest failure, as gshmem_last_error() gives it.
#pragma once

#include <gshmem.h>

#include "support/log.hpp"

namespace gshmem::impl {

// `pe` is negative if the call has no job.
void set_last_error(gshmem_status_t status, const char* call, int pe, const char* cause) noexcept;
const char* read_last_error() noexcept;

// A program that ignores a refused call goes on to hang, or to give wrong results. This warns of
// such a call, once, unless its message has been read.
void warn_of_ignored_refusal(const Log& log);

}  // namespace gshmem::impl
