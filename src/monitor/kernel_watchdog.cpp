#include "monitor/kernel_watchdog.hpp"

#include "support/halo_call.hpp"

namespace gshmem::impl {
namespace {

using detail::Alarm;
using detail::WatchdogState;

milliseconds tick_for(const Settings& settings) {
  milliseconds tick{1000};
  for (const milliseconds limit : {settings.report_after, settings.timeout}) {
    if (limit.count() != 0) tick = std::clamp(limit / 16, milliseconds(1), tick);
  }
  return tick;
}

Awaited awaited_in(const WatchdogState& watchdog) {
  if (watchdog.word.cmp == detail::awaits_halo) {
    return halo_exchange_of(static_cast<int>(watchdog.word.value));
  }
  if (watchdog.word.address != nullptr) return {{}, describe_awaited(watchdog.word)};
  return {{watchdog.pe},
          watchdog.may_relay != 0 ? " to enter a collective, or to pass it on"
                                  : " to enter a collective"};
}

}  // namespace

KernelWatchdog::KernelWatchdog(Device& device, Monitor& monitor, const HostWatchdog& watchdog,
                               const Settings& settings)
    : watchdog_(watchdog),
      settings_(settings),
      tick_(tick_for(settings)),
      state_(new(device.allocate_pinned(sizeof(WatchdogState))) WatchdogState{},
             [&device](void* memory) { device.free_pinned(memory); }) {
  state_->later_notes = age_for(settings.timeout);
  state_->first_note = std::min(age_for(settings.report_after), state_->later_notes);
  if (state_->first_note != WatchdogState::never) clock_ = monitor.every(tick_, [this] { tick(); });
}

// A wait may have begun at the very end of a tick.
uint32_t KernelWatchdog::age_for(milliseconds limit) const {
  const int64_t ticks = limit / tick_;
  if (limit.count() == 0 || ticks >= WatchdogState::never / WatchdogState::tick - 2)
    return WatchdogState::never;
  return (ticks + 2) * WatchdogState::tick;
}

void KernelWatchdog::tick() {
  __atomic_store_n(&state_->now, state_->now + WatchdogState::tick, __ATOMIC_RELAXED);
  const uint32_t latest = __atomic_load_n(&state_->last_waiting, __ATOMIC_RELAXED);
  if (std::exchange(last_waiting_, latest) != latest) watchdog_.note_waiting(Clock::now());
  if (__atomic_load_n(&state_->state, __ATOMIC_ACQUIRE) != Alarm::raised) return;
  read_note();
  __atomic_store_n(&state_->state, Alarm::quiet, __ATOMIC_RELEASE);
}

void KernelWatchdog::read_note() {
  constexpr auto kernel = HostWatchdog::Waiter::kernel;
  const Awaited awaited = awaited_in(*state_);
  if (state_->age >= state_->later_notes) return watchdog_.give_up(kernel, awaited);
  // One report stands for the many threads that began to wait at about the same time.
  if (Clock::now() < next_report_) return;
  watchdog_.report(kernel, awaited, settings_.report_after);
  next_report_ = after(settings_.report_after / 2);
}

}  // namespace gshmem::impl
