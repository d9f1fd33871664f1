#include "transport/network/copy_launcher.hpp"

#include "support/thread.hpp"

namespace gshmem::impl::net {

using std::chrono::microseconds;

CopyLauncher::CopyLauncher(Device& device, const Health& health)
    : device_(device), health_(health) {
  try {
    box_ = new (device.allocate_pinned(sizeof *box_)) detail::Mailbox{};
    key_ = static_cast<detail::MailboxKey*>(device.allocate(sizeof *key_));
    stream_ = device.create_stream(true);
    const detail::MailboxKey key{box_, 0};
    device.copy(key_, &key, sizeof key, stream_);
    device.synchronize(stream_);
    thread_ = start_thread("gshmem-copy", [this] { run(); });
  } catch (const std::exception&) {
    close();
    throw;
  }
}

void CopyLauncher::close() noexcept {
  posted_ = closing;
  posted_.notify_one();
  if (thread_.joinable()) thread_.join();
  if (stream_ != nullptr) attempt([&] { device_.destroy_stream(stream_); });
  if (key_ != nullptr) device_.free(key_);
  if (box_ != nullptr) device_.free_pinned(box_);
}

void CopyLauncher::add(char* dest, const void* source, size_t bytes) {
  detail::Mailbox::Slot& slot = box_->items[added_++ % detail::work_slots];
  slot.dest = dest;
  slot.source = static_cast<const char*>(source);
  __atomic_store_n(&slot.bytes_and_followers, bytes, __ATOMIC_RELAXED);
  if (bytes > detail::WorkItem::most_for_a_thread) {
    last_large_ = added_;
    return end_phase();
  }
  if (leader_ == nullptr) {
    leader_ = &slot;
  } else {
    leader_->bytes_and_followers += uint64_t{1} << 32;
  }
}

void CopyLauncher::dispatch() {
  constexpr microseconds patience{200};
  const uint64_t finished = done();
  if (finished == added_) return;
  const Deadline now = Clock::now();
  if (finished != last_done_ || finished == posted_) last_progress_ = now;
  last_done_ = finished;
  if (posted_ != added_) {
    end_phase();
    __atomic_store_n(&box_->posted, added_, __ATOMIC_RELEASE);
    posted_ = added_;
    posted_.notify_one();
  }
  if (now - last_progress_ > patience) __atomic_store_n(&box_->overdue, added_, __ATOMIC_RELAXED);
}

// It ends even if the job has failed: the kernels that wait then end, and make way for the helper.
void CopyLauncher::finish() {
  LongWait wait;
  for (Backoff backoff(health_.is_oversubscribed()); done() != added_;) {
    // The caller holds the engine's lock, which Health::check() would take.
    if (is_broken_) throw health_.reason();
    dispatch();
    if (!backoff.pause()) continue;
    health_.review(wait, [] {
      return Awaited{{}, "room on its GPU, to deliver what has come over the network"};
    });
  }
}

void CopyLauncher::run() {
  // One work item is often followed by the next, and waking up takes longer than a launch.
  const microseconds linger{health_.is_oversubscribed() ? 0 : 200};
  const Outcome failure = attempt([&] {
    device_.adopt_thread();
    Deadline last_launch = Clock::now();
    for (uint64_t posted; (posted = posted_) != closing;) {
      if (done() < posted) {
        device_.launch({}, RunWorkItems{key_, done() < last_large_}, stream_);
        device_.synchronize(stream_);
        last_launch = Clock::now();
      } else if (Clock::now() - last_launch >= linger) {
        posted_.wait(posted);
      }
    }
  });
  if (!failure) return;
  health_.raise(GSHMEM_ERR_ABORTED, concat("the network cannot reach a GPU: ", failure->what()));
  is_broken_ = true;
}

}  // namespace gshmem::impl::net
