#include "queue.hpp"

#include <pthread.h>
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <map>
#include <memory>
#include <mutex>

#include "fault.hpp"
#include "page_table.hpp"

namespace gshmem::mock {
namespace {

using namespace std::chrono_literals;

// A GPU takes none of the signals that are sent to the process.
template <class Body>
void start_gpu_thread(const Body& body) {
  sigset_t all{};
  sigset_t before{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([body] {
    prctl(PR_SET_NAME, "mock-amdgpu");
    prctl(PR_SET_TIMERSLACK, 1);
    PageTable::of_process().admit_thread();
    body();
  }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// Wakes the host's threads after each packet.
struct Progress {
  std::mutex mutex;
  std::condition_variable made;
  std::atomic<uint64_t> packets = 0;

  static Progress& of_process() {
    static auto* progress = new Progress;
    return *progress;
  }

  void count_packet() {
    std::unique_lock lock(mutex);
    ++packets;
    lock.unlock();
    made.notify_all();
  }
};

class Queue {
 public:
  Queue(const Ring& ring, bool (*run_packet)(const Ring&)) : ring_(ring), run_packet_(run_packet) {}

  void run() {
    for (state_.wait(idle); state_ == busy; state_.wait(idle)) {
      while (has_work()) {
        run_packet_(ring_) ? Progress::of_process().count_packet() : Backoff().pause();
      }
      state_ = idle;
      state_.notify_all();
    }
  }

  // Returns whether it had to.
  bool wake_for_work() {
    if (state_ != idle || !has_work()) return false;
    state_ = busy;
    state_.notify_all();
    return true;
  }

  // The driver would preempt a kernel, but a thread can only be waited for.
  void stop() {
    state_.wait(busy);
    state_ = stopped;
    state_.notify_all();
  }

 private:
  enum State { idle, busy, stopped };

  [[nodiscard]] bool has_work() const {
    return __atomic_load_n(ring_.written, __ATOMIC_ACQUIRE) != *ring_.read;
  }

  Ring ring_;
  bool (*run_packet_)(const Ring&);
  std::atomic<State> state_ = idle;
};

// A store to a doorbell wakes nobody here, so one thread watches all idle queues.
class Scheduler {
 public:
  static Scheduler& of_process() {
    static auto* scheduler = new Scheduler;
    return *scheduler;
  }

  uint32_t add(const std::shared_ptr<Queue>& queue) {
    start_gpu_thread([queue] { queue->run(); });
    const std::scoped_lock lock(mutex_);
    uint32_t id = 0;
    while (queues_.contains(id)) ++id;
    queues_[id] = queue;
    return id;
  }

  std::shared_ptr<Queue> remove(uint32_t id) {
    const std::scoped_lock lock(mutex_);
    const auto entry = queues_.extract(id);
    if (entry.empty()) throw Refusal{EINVAL};
    return entry.mapped();
  }

  bool wake_queues_with_work() {
    const std::scoped_lock lock(mutex_);
    return std::ranges::count_if(queues_,
                                 [](auto& entry) { return entry.second->wake_for_work(); }) != 0;
  }

 private:
  Scheduler() {
    start_gpu_thread([this] {
      for (Backoff backoff;; backoff.pause()) {
        if (wake_queues_with_work()) backoff = {};
      }
    });
  }

  std::mutex mutex_;
  std::map<uint32_t, std::shared_ptr<Queue>> queues_;
};

}  // namespace

void sleep_until(const std::function<bool()>& is_done) {
  Progress& progress = Progress::of_process();
  for (uint64_t seen = progress.packets; !is_done(); seen = progress.packets) {
    Scheduler::of_process().wake_queues_with_work();
    std::unique_lock lock(progress.mutex);
    progress.made.wait_for(lock, 1ms, [&] { return progress.packets != seen; });
  }
}

void create_queue(int gpu, kfd_ioctl_create_queue_args& request) {
  if (request.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE) fault("PM4 queues are not modelled");
  const bool is_aql = request.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL;
  const Ring ring{
      gpu, PageTable::of_process().translate(gpu, request.ring_base_address, request.ring_size),
      request.ring_size, &gpu_object<uint64_t>(gpu, request.read_pointer_address),
      &gpu_object<uint64_t>(gpu, request.write_pointer_address)};
  request.queue_id = Scheduler::of_process().add(
      std::make_shared<Queue>(ring, is_aql ? run_aql_packet : run_sdma_packet));
  request.doorbell_offset = request.queue_id * sizeof(uint64_t);
}

void destroy_queue(uint32_t id) { Scheduler::of_process().remove(id)->stop(); }

uint64_t gpu_clock() {
  return std::chrono::steady_clock::now().time_since_epoch() / (1'000'000ns / gpu_clock_khz);
}

void Backoff::pause() {
  const auto waited = std::chrono::steady_clock::now() - start_;
  std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(waited / 8, 30us, 1ms));
}

}  // namespace gshmem::mock
