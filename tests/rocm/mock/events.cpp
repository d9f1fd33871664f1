#include "events.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>
#include <vector>

#include "fault.hpp"

namespace gshmem::mock {

Events& Events::of_process() {
  static auto* events = new Events;  // the runtime's threads wait on while the process exits
  return *events;
}

void Events::create(kfd_ioctl_create_event_args& request) {
  const std::scoped_lock lock(mutex_);
  // A signal's event needs one of the slots in the event page. Other events count from above them.
  const bool is_signal = request.event_type == KFD_IOC_EVENT_SIGNAL;
  uint32_t id = is_signal ? 1 : KFD_SIGNAL_EVENT_LIMIT;
  for (auto used = events_.find(id); used != events_.end() && used->first == id; ++used) ++id;
  if (is_signal && id >= KFD_SIGNAL_EVENT_LIMIT) throw Refusal{ENOSPC};
  events_[id].resets_itself = request.auto_reset != 0;
  request.event_id = request.event_slot_index = request.event_trigger_data = id;
  request.event_page_offset = is_signal ? 1 : 0;
}

void Events::destroy(uint32_t id) {
  set(id);
  const std::scoped_lock lock(mutex_);
  events_.erase(id);
}

void Events::set(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  const auto found = events_.find(id);
  if (found == events_.end()) return;
  Event& event = found->second;
  const auto [first, last] = sleepers_.equal_range(id);
  event.is_set = !event.resets_itself || first == last;
  ++event.age;
  std::for_each(first, last, [](const auto& sleeper) { sleeper.second->notify_one(); });
}

void Events::reset(uint32_t id) {
  const std::scoped_lock lock(mutex_);
  if (events_.contains(id)) events_[id].is_set = false;
}

// One event of a wait. The caller may pass the age at which it last saw a signal's event.
struct Events::Waiter {
  kfd_event_data& data;
  uint64_t seen_age;
  bool reports_age;
};

void Events::wait(kfd_ioctl_wait_events_args& request) {
  std::unique_lock lock(mutex_);
  std::vector<Waiter> waiters;
  for (kfd_event_data& data :
       std::span(reinterpret_cast<kfd_event_data*>(request.events_ptr), request.num_events)) {
    if (!events_.contains(data.event_id)) throw Refusal{EINVAL};
    Event& event = events_[data.event_id];
    uint64_t age = 0;
    if (data.event_id < KFD_SIGNAL_EVENT_LIMIT) std::memcpy(&age, &data, sizeof age);
    waiters.push_back({data, event.is_set ? 0 : age != 0 ? age : event.age, age != 0});
    event.is_set = event.is_set && !event.resets_itself;
  }

  const auto has_fired = [&](const Waiter& waiter) {
    const auto event = events_.find(waiter.data.event_id);
    return event == events_.end() || event->second.age != waiter.seen_age;
  };
  std::condition_variable wake;
  std::vector<decltype(sleepers_)::iterator> entries;
  entries.reserve(waiters.size());
  for (const Waiter& waiter : waiters) {
    entries.push_back(sleepers_.emplace(waiter.data.event_id, &wake));
  }
  const bool is_complete = wake.wait_for(lock, std::chrono::milliseconds(request.timeout), [&] {
    return request.wait_for_all != 0 ? std::ranges::all_of(waiters, has_fired)
                                     : std::ranges::any_of(waiters, has_fired);
  });
  for (const auto entry : entries) sleepers_.erase(entry);

  request.wait_result = is_complete ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;
  for (const Waiter& waiter : waiters) {
    const auto event = events_.find(waiter.data.event_id);
    if (is_complete && waiter.reports_age && event != events_.end()) {
      std::memcpy(&waiter.data, &event->second.age, sizeof(uint64_t));
    }
  }
}

}  // namespace gshmem::mock
