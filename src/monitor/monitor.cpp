#include "monitor/monitor.hpp"

#include <sys/eventfd.h>

#include <vector>

#include "support/thread.hpp"

namespace gshmem::impl {

Monitor::Watch Monitor::every(milliseconds period, Callback callback) {
  return add({{-1, 0, 0}, period, after(period), std::move(callback)});
}

Monitor::Watch Monitor::once(pollfd event, Callback callback) {
  return add({event, {}, never, std::move(callback)});
}

Monitor::Watch Monitor::add(Entry entry) {
  const std::scoped_lock lock(mutex_);
  start();
  wake();
  return {&entries_.emplace_back(std::move(entry)), {this}};
}

void Monitor::Cancel::operator()(const Entry* entry) const {
  const std::scoped_lock lock(monitor->mutex_);
  monitor->entries_.remove_if([&](const Entry& each) { return &each == entry; });
  monitor->wake();
}

void Monitor::on_failure(Callback handler) {
  const std::scoped_lock lock(mutex_);
  start();
  wake();
  handler_ = std::move(handler);
}

void Monitor::wake() noexcept {
  ++changes_;
  if (doorbell_) (void)eventfd_write(doorbell_.get(), 1);
}

void Monitor::start() {
  if (thread_.joinable() || stopping_) return;
  doorbell_ = Descriptor(eventfd(0, EFD_CLOEXEC));
  if (!doorbell_) fail_errno("cannot watch the other PEs");
  thread_ = start_thread("gshmem-monitor", [this] { run(); });
}

void Monitor::stop() noexcept {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  wake();
  std::thread thread = std::move(thread_);
  lock.unlock();
  if (!thread.joinable()) return;
  thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
}

void Monitor::run() {
  // Kernels and neighbours raise a failure with a store, which wakes nobody.
  constexpr milliseconds failure_latency{50};
  std::vector<pollfd> events;
  std::unique_lock lock(mutex_);
  while (!stopping_ && !(handler_ && failure_.is_raised())) {
    const Outcome outcome = attempt([&] {
      Deadline due = handler_ ? after(failure_latency) : never;
      events.assign(1, {doorbell_.get(), POLLIN, 0});
      for (const Entry& entry : entries_) {
        events.push_back(entry.event);
        due = std::min(due, entry.due);
      }
      const uint64_t changes = changes_;
      lock.unlock();
      poll(events.data(), events.size(), milliseconds_until(due));
      lock.lock();
      if (eventfd_t rings = 0; events[0].revents != 0) eventfd_read(doorbell_.get(), &rings);
      if (changes != changes_) return;
      for (size_t i = 0; Entry & entry : entries_) {
        if (events[++i].revents == 0 && Clock::now() < entry.due) continue;
        entry.event.fd = -1;
        if (entry.due != never) entry.due = after(entry.period);
        entry.callback();
      }
    });
    if (outcome) failure_.raise(GSHMEM_ERR_ABORTED, outcome->what());
  }
  if (!handler_ || !failure_.is_raised()) return;
  const Callback handler = std::move(handler_);
  lock.unlock();
  handler();
}

}  // namespace gshmem::impl
