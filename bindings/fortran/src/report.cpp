#include "report.hpp"

#include <cstring>

namespace gshmem::impl::fortran {
namespace {

// It has no destructor, which would run before the program's exit handlers.
thread_local std::array<char, 2048> last_error;

std::string current_message(const char* call, gshmem_job_t job) {
  try {
    throw;
  } catch (const LibraryError& error) {
    // It starts with the name of a C function, which the program may not have called.
    const char* text = error.what();
    return concat(call, text + std::strcspn(text, " :"));
  } catch (const std::exception&) {
    const std::string where = job ? concat(" on PE ", gshmem_my_pe(job)) : "";
    return concat(call, where, ": ", current_error().what());
  }
}

}  // namespace

extern "C" {
[[noreturn]] void gshmem_f_error_stop();
const char* gshmem_f_last_error() { return last_error.data(); }
}

void throw_library_error(gshmem_status_t status) {
  throw LibraryError(status, gshmem_last_error());
}

void report_failure(const char* call, gshmem_job_t job, int* stat, CFI_cdesc_t* errmsg) {
  const std::string message = current_message(call, job);
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  if (!stat) {
    if (job) gshmem_abort(job, message.c_str());
    gshmem_f_error_stop();
  }
  *stat = current_error().status();
  if (errmsg) {
    std::memset(errmsg->base_addr, ' ', errmsg->elem_len);
    message.copy(static_cast<char*>(errmsg->base_addr), errmsg->elem_len);
  }
}

}  // namespace gshmem::impl::fortran
