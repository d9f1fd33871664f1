// The hub through which the PEs start their jobs, one job after another.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>

#include "bootstrap/auth_listener.hpp"
#include "bootstrap/hub.hpp"

namespace gshmem::impl::run {

class Server {
 public:
  // Listens at once, so that no PE has to retry.
  explicit Server(int pes);
  ~Server();

  [[nodiscard]] const Key& key() const { return key_; }

  // Starts answering, on a thread of its own.
  void start();

  // From now on gshmem_init fails, with the first reason given.
  void refuse(const std::string& reason);

  // The first PE to die within the latest gshmem_init, or -1. Call it after a PE has ended.
  int dead_pe();

 private:
  void serve();
  void admit(Hub& hub);
  void fail_with_refusal();

  int pes_;
  Key key_ = Key::random();
  AuthListener auth_listener_;
  Descriptor refusal_event_;
  Descriptor stop_event_;
  std::mutex mutex_;
  std::string refusal_;
  Outcome first_loss_;  // since all PEs were last together; only the thread uses it
  std::atomic<int> dead_pe_ = -1;
  std::timed_mutex relaying_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace gshmem::impl::run
