#include "progress/progress.hpp"

#include <algorithm>

#include "progress/affinity.hpp"
#include "support/thread.hpp"

namespace gshmem::impl {

using namespace std::chrono_literals;

void Progress::set_network(NetworkSource* network) {
  const std::scoped_lock lock(mutex_);
  pause_thread();
  network_ = network;
  resume_thread();
}

void Progress::add(Source& source) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(sources_, &source) != 0) return;
  pause_thread();
  sources_.push_back(&source);
  resume_thread();
}

void Progress::remove(Source& source) noexcept {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(sources_, &source) == 0) return;
  pause_thread();
  std::erase(sources_, &source);
  resume_thread();
}

void Progress::run_near(const std::string& pci) {
  const std::scoped_lock lock(mutex_);
  if (!pci.empty()) near_ = concat("/sys/bus/pci/devices/", pci);
  if (thread_.joinable()) bind_near(thread_.native_handle(), near_);
}

void Progress::pause_thread() noexcept {
  pausing_ = true;
  if (thread_.joinable()) thread_.join();
  pausing_ = false;
}

// The peers rely on the thread by now, so without it the job fails.
void Progress::resume_thread() noexcept {
  if (network_ == nullptr && sources_.empty()) return;
  const Outcome outcome = attempt([&] {
    thread_ = start_thread("gshmem-progress", [this] { run(); });
    bind_near(thread_.native_handle(), near_);
  });
  if (outcome) failure_.raise(outcome->status(), outcome->what());
}

void Progress::halt() const noexcept {
  if (NetworkSource* network = network_) network->halt();
}

void Progress::throw_failure() const {
  halt();
  throw failure_.reason();
}

bool Progress::drive() const {
  NetworkSource* network = network_.load(std::memory_order_acquire);
  if (network == nullptr) return false;
  last_drive_.store(Clock::now(), std::memory_order_relaxed);
  return network->poll() >= (oversubscribed_ ? Activity::progressed : Activity::busy);
}

void Progress::run() const {
  NetworkSource* const network = network_;
  // While kernels make requests, the application's core is likely to be idle.
  Deadline last_request{};
  for (Backoff backoff(oversubscribed_, Backoff::Core::shared); !pausing_;) {
    if (failure_.is_raised()) return halt();
    Activity kernels = Activity::idle;
    Activity collectives = Activity::idle;
    for (Source* source : sources_) {
      Activity& activity = source->serves_kernels() ? kernels : collectives;
      activity = std::max(activity, source->poll());
    }
    const Deadline now = Clock::now();
    if (kernels != Activity::idle) last_request = now;
    const bool serves_kernels = now - last_request < 2ms;
    const Backoff fresh(oversubscribed_,
                        serves_kernels ? Backoff::Core::own : Backoff::Core::shared);

    // A caller that waits polls the network itself.
    if (!serves_kernels && collectives != Activity::progressed &&
        now - last_drive_.load(std::memory_order_relaxed) < 100us) {
      std::this_thread::sleep_for(
          std::clamp<Clock::duration>((now - last_request) / 64, 20us, 500us));
      backoff = fresh;
      continue;
    }
    const int doorbell = network != nullptr && backoff.is_napping() ? network->arm() : -1;
    const Activity peers =
        std::max(collectives, network != nullptr ? network->poll() : Activity::idle);
    const bool moves_their_data = peers == Activity::busy && serves_kernels && !oversubscribed_;
    if (std::max(kernels, peers) == Activity::progressed || moves_their_data) {
      backoff = fresh;
      continue;
    }
    if (peers != Activity::idle) backoff.shorten_naps();
    backoff.pause_after_poll(doorbell);
  }
}

}  // namespace gshmem::impl
