#include "support/health.hpp"

#include <atomic>
#include <cstring>
#include <thread>

#include "support/signature.hpp"

namespace gshmem::impl {
namespace {

using detail::Alarm;
using detail::Fault;

std::string describe_kernel_fault(const Alarm& alarm) {
  const auto* address = reinterpret_cast<const void*>(alarm.address);
  switch (alarm.fault) {
    case Fault::pe_out_of_range: return concat("PE ", alarm.target, " is out of range");
    case Fault::not_symmetric:
      return concat(alarm.bytes != 0 ? concat("the range of ", alarm.bytes, " bytes at ") : "",
                    address, " is not in the symmetric GPU or pinned memory of member ",
                    alarm.target);
    case Fault::misaligned: return concat("the word at ", address, " is not aligned to its size");
    case Fault::not_coherent: return concat("the word at ", address, ' ', not_coherent);
    case Fault::route_left_out:
      return concat("it needs the proxy for member ", alarm.target,
                    ", but was compiled with GSHMEM_DEVICE_ROUTES=0");
    case Fault::bad_operation: return "a bitwise atomic operation needs an integer type";
    case Fault::does_not_fit:
      return concat("the collected ", alarm.bytes, " bytes do not fit the destination's capacity");
    case Fault::sizes_differ:
      return concat("member ", alarm.target, " sends ", alarm.bytes,
                    " bytes, but this PE expects another size");
    case Fault::calls_differ:
      return describe_difference(signature_of({alarm.address}), alarm.reporter,
                                 signature_of({alarm.bytes}), alarm.target);
    case Fault::null_buffer: return concat("a buffer for ", alarm.bytes, " bytes is NULL");
    default: return "an unknown fault";
  }
}

}  // namespace

void Health::raise(gshmem_status_t status, std::string_view message) const {
  const std::atomic_ref state(record_->alarm.state);
  uint32_t expected = Alarm::quiet;
  if (!state.compare_exchange_strong(expected, Alarm::claimed)) return;
  record_->alarm.fault = Fault::described_by_host;
  record_->status = status;
  message.copy(record_->message.data(), record_->message.size() - 1);
  state.store(Alarm::raised, std::memory_order_release);
}

void Health::halt() const {
  if (Progress* progress = shared_->progress.load(std::memory_order_acquire)) progress->halt();
}

void Health::throw_failure() const {
  halt();
  throw reason();
}

Error Health::reason() const {
  // Whoever is writing the reason may itself be killed before it is done.
  const std::atomic_ref state(record_->alarm.state);
  for (int naps = 0; state.load(std::memory_order_acquire) != Alarm::raised; ++naps) {
    if (naps == 500) return {GSHMEM_ERR_ABORTED, "the job has failed, and no PE could say why"};
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const Alarm& alarm = record_->alarm;
  if (alarm.fault != Fault::described_by_host) {
    return {GSHMEM_ERR_ABORTED, concat("a kernel of PE ", alarm.reporter,
                                       " made the job fail: ", describe_kernel_fault(alarm))};
  }
  return {record_->status, record_->message.data()};
}

}  // namespace gshmem::impl
