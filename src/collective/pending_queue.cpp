#include "collective/pending_queue.hpp"

namespace gshmem::impl {

void PendingQueue::push(std::shared_ptr<Pending> pending) {
  std::call_once(is_added_, [this] { progress_.add(*this); });
  was_used_.store(true, std::memory_order_relaxed);
  Entry entry{std::move(pending), {}};
  fegetmode(&entry.arithmetic);
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(entry));
  is_empty_.store(false, std::memory_order_relaxed);
  // Only its first round, so that the others need not wait for it while this PE computes.
  if (queue_.size() == 1) advance(Pending::Caller::application);
}

bool PendingQueue::advance(Pending::Caller caller) {
  if (queue_.empty()) return false;
  femode_t own;
  fegetmode(&own);
  fesetmode(&queue_.front().arithmetic);
  Pending::State state{};
  const Outcome failure = attempt([&] { state = queue_.front().pending->advance(caller); });
  fesetmode(&own);
  if (failure) {
    drop_all();
    throw Error(*failure);
  }
  if (state == Pending::State::done) {
    queue_.pop_front();
    is_empty_.store(queue_.empty(), std::memory_order_release);
  }
  return state != Pending::State::waiting;
}

bool PendingQueue::try_to_advance() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock && advance(Pending::Caller::application);
}

Activity PendingQueue::poll() noexcept {
  // A program that has just made such a call is likely to make another.
  const bool was_used = was_used_.exchange(false, std::memory_order_relaxed);
  if (is_empty_.load(std::memory_order_relaxed))
    return was_used ? Activity::waiting : Activity::idle;
  if (waiters_.load(std::memory_order_relaxed) != 0) return Activity::waiting;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  bool has_progressed = false;
  if (lock) attempt([&] { has_progressed = advance(Pending::Caller::engine); });
  return has_progressed ? Activity::progressed : Activity::waiting;
}

bool PendingQueue::test(const Pending& pending) {
  const Outcome failure = attempt([&] {
    if (!pending.is_done()) progress_.drive();
    while (!pending.is_done() && try_to_advance()) {
    }
    if (!pending.is_done()) progress_.check();
  });
  if (!failure) return pending.is_done();
  cancel();
  throw Error(*failure);
}

void PendingQueue::wait(const Pending& pending) {
  if (!pending.is_done()) wait_until([&] { return pending.is_done(); });
}

void PendingQueue::wait_until(const std::function<bool()>& done) {
  const auto describe = [this] {
    const std::scoped_lock lock(mutex_);
    // Otherwise the executor may be a blocking call's.
    return queue_.empty() ? Awaited{{}, "a collective to end"} : executor_.describe();
  };
  ++waiters_;
  const Outcome failure = attempt([&] {
    while (!done()) progress_.wait_until([&] { return done() || try_to_advance(); }, describe);
  });
  --waiters_;
  if (!failure) return;
  cancel();
  throw Error(*failure);
}

bool PendingQueue::cancel() noexcept {
  const std::scoped_lock lock(mutex_);
  if (queue_.empty()) return false;
  drop_all();
  return true;
}

void PendingQueue::drop_all() noexcept {
  executor_.stop();
  queue_.clear();
  is_empty_ = true;
}

}  // namespace gshmem::impl
