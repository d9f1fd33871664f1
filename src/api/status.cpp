// Statuses, the last error and the version.
#include "api/entry.hpp"
#include "support/log.hpp"

namespace gshmem::impl {

gshmem_status_t report_failure(const char* call, const Log& log) noexcept {
  gshmem_status_t status = GSHMEM_ERR_NO_MEMORY;
  set_last_error(status, call, log.pe(), "the process is out of memory");
  try {
    const Error error = current_error();
    status = error.status();
    set_last_error(status, call, log.pe(), error.what());
    log(LogLevel::info, call, " failed: ", error.what());
  } catch (const std::bad_alloc&) {
  }
  return status;
}

}  // namespace gshmem::impl

const char* gshmem_last_error() { return gshmem::impl::read_last_error(); }

const char* gshmem_status_name(gshmem_status_t status) {
#define GSHMEM_NAME(enumerator) \
  case enumerator: return #enumerator
  switch (status) {
    GSHMEM_NAME(GSHMEM_OK);
    GSHMEM_NAME(GSHMEM_ERR_ARGUMENT);
    GSHMEM_NAME(GSHMEM_ERR_MISMATCH);
    GSHMEM_NAME(GSHMEM_ERR_NO_MEMORY);
    GSHMEM_NAME(GSHMEM_ERR_SETTING);
    GSHMEM_NAME(GSHMEM_ERR_BOOTSTRAP);
    GSHMEM_NAME(GSHMEM_ERR_NO_GPU);
    GSHMEM_NAME(GSHMEM_ERR_GPU);
    GSHMEM_NAME(GSHMEM_ERR_PEER_LOST);
    GSHMEM_NAME(GSHMEM_ERR_ABORTED);
    GSHMEM_NAME(GSHMEM_ERR_TIMEOUT);
    GSHMEM_NAME(GSHMEM_ERR_UNSUPPORTED);
    GSHMEM_NAME(GSHMEM_ERR_SYSTEM);
  }
#undef GSHMEM_NAME
  return "unknown status";
}

const char* gshmem_version() { return GSHMEM_VERSION_TEXT; }
