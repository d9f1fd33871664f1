// Reports the waits that last, and ends the job when one passes GSHMEM_TIMEOUT.
#pragma once

#include "bootstrap/deadline.hpp"
#include "support/health.hpp"
#include "support/settings.hpp"

namespace gshmem::impl {

class Node;

// A word that a wait compares with `value`. Both numbers are extended to 64 bits.
std::string describe_awaited(const detail::AwaitedWord& word);

class HostWatchdog final : public Watchdog {
 public:
  enum class Waiter { host, kernel };

  HostWatchdog(Node& node, const Settings& settings);

  void review(LongWait& wait, const std::function<Awaited()>& describe) override;
  void report(const Awaited& awaited, milliseconds waited) override {
    report(Waiter::host, awaited, waited);
  }

  // Shows the node's other PEs that this one is waiting too.
  void note_waiting(Deadline now) const;
  void report(Waiter waiter, const Awaited& awaited, milliseconds waited) const;
  void give_up(Waiter waiter, const Awaited& awaited) const;

 private:
  [[nodiscard]] std::string name(const std::vector<int>& pes) const;
  [[nodiscard]] std::string describe(const Awaited& awaited, milliseconds waited) const;
  [[nodiscard]] bool is_news(const std::string& text) const;

  Node& node_;
  const Settings& settings_;
};

}  // namespace gshmem::impl
