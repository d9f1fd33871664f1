#include "requests.hpp"

#include <climits>
#include <map>
#include <mutex>

namespace gshmem::impl::fortran {
namespace {

// A member whose arguments the binding refuses starts a broadcast from this root instead, which
// fails on all. They cannot then exchange the cause, as together.hpp does: they end their requests
// at different places among their other collectives.
constexpr int root_of_a_refusal = INT_MIN;

struct Started {
  gshmem_team_t team = nullptr;
  std::optional<Buffers> buffers;
  Outcome refusal;
};

struct StartedCalls {
  // Never destroyed, so that exit handlers can use it.
  static StartedCalls& get() {
    static auto* const calls = new StartedCalls;
    return *calls;
  }

  std::mutex mutex;
  std::map<gshmem_request_t, Started> by_request;
};

using Entry = std::map<gshmem_request_t, Started>::node_type;

// Empty for a request without buffers, and for one from C.
Entry take_entry(gshmem_request_t request) {
  StartedCalls& calls = StartedCalls::get();
  const std::scoped_lock lock(calls.mutex);
  return calls.by_request.extract(request);
}

// `request` has ended with `status`.
void deliver(gshmem_request_t request, gshmem_status_t status) {
  const Entry entry = take_entry(request);
  if (status == GSHMEM_OK) {
    if (entry) entry.mapped().buffers->unpack();
    return;
  }
  std::string message = gshmem_last_error();
  if (entry && entry.mapped().refusal && status == GSHMEM_ERR_ARGUMENT) {
    throw Error(*entry.mapped().refusal);
  }
  const size_t cause = message.find(concat("the root is PE ", root_of_a_refusal));
  if (cause != std::string::npos) {
    message.replace(cause, std::string::npos, "an argument was refused: that PE's error says why");
  }
  throw LibraryError(status, message);
}

}  // namespace

void start_request(gshmem_team_t team, gshmem_request_t& request,
                   const std::function<gshmem_status_t(std::optional<Buffers>&)>& start) {
  // Nothing may fail once the library has the buffers, so the entry is made first.
  std::map<gshmem_request_t, Started> one;
  Started& started = one[nullptr];
  started.team = team;
  gshmem_status_t status = GSHMEM_OK;
  started.refusal = attempt([&] { status = start(started.buffers); });
  if (started.refusal) {
    status = gshmem_broadcast_nb(team, nullptr, nullptr, 0, root_of_a_refusal, &request);
  }
  check(status);
  Entry entry = one.extract(nullptr);
  entry.key() = request;
  StartedCalls& calls = StartedCalls::get();
  const std::scoped_lock lock(calls.mutex);
  calls.by_request.insert(std::move(entry));
}

void wait_for(gshmem_request_t& request) {
  auto* const handle = request;
  deliver(handle, gshmem_request_wait(&request));
}

void test_for(gshmem_request_t& request, Array ended) {
  ended.set_logical(false);  // fails, before the request has ended, if it is no logical
  auto* const handle = request;
  int has_ended = 0;
  const gshmem_status_t status = gshmem_request_test(&request, &has_ended);
  if (has_ended == 0) return;
  ended.set_logical(true);
  deliver(handle, status);
}

void forget_requests_of_ended_teams() {
  StartedCalls& calls = StartedCalls::get();
  const std::scoped_lock lock(calls.mutex);
  std::erase_if(calls.by_request, [](const auto& call) { return !job_of(call.second.team); });
}

}  // namespace gshmem::impl::fortran
