// The kernel driver's events, through which a GPU's interrupt wakes the runtime's threads.
#pragma once

#include <linux/kfd_ioctl.h>

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>

namespace gshmem::mock {

class Events {
 public:
  static Events& of_process();

  void create(kfd_ioctl_create_event_args& request);
  void destroy(uint32_t id);
  void set(uint32_t id);
  void reset(uint32_t id);
  void wait(kfd_ioctl_wait_events_args& request);

 private:
  struct Event {
    bool resets_itself = false;
    bool is_set = false;
    uint64_t age = 1;  // counts how often it was set
  };
  struct Waiter;

  std::mutex mutex_;
  std::map<uint32_t, Event> events_;
  std::multimap<uint32_t, std::condition_variable*> sleepers_;
};

}  // namespace gshmem::mock
