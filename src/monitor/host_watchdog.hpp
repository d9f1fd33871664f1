// Reports the waits that last, and fails the job when one passes GSHMEM_TIMEOUT.
#pragma once

#include <map>

#include "bootstrap/deadline.hpp"
#include "bootstrap/node_link.hpp"
#include "monitor/failure.hpp"
#include "support/settings.hpp"

namespace gshmem::impl {

// A word that a wait compares with `value`. Both numbers are extended to 64 bits.
std::string describe_awaited(const detail::AwaitedWord& word);

// Thread-safe.
class HostWatchdog {
 public:
  enum class Waiter { host, kernel };

  // `neighbours` has the status of each PE of the node, this one among them.
  HostWatchdog(const Settings& settings, const std::vector<PeIdentity>& pes, int my_pe,
               std::map<int, PeStatus*> neighbours)
      : settings_(settings), pes_(pes), my_pe_(my_pe), neighbours_(std::move(neighbours)) {}

  [[nodiscard]] int my_pe() const { return my_pe_; }
  [[nodiscard]] Failure failure() const { return Failure(first().failure); }

  // Called now and then by a wait. It may make the job fail, but only the wait throws that.
  void review(LongWait& wait, const std::function<Awaited()>& describe) const;

  // The rest is for a caller that keeps the time itself. The first shows the node's other PEs that
  // this one is waiting too.
  void note_waiting(Deadline now) const;
  void report(Waiter waiter, const Awaited& awaited, milliseconds waited) const;
  void give_up(Waiter waiter, const Awaited& awaited) const;

 private:
  [[nodiscard]] PeStatus& first() const { return *neighbours_.begin()->second; }
  [[nodiscard]] std::string name(const std::vector<int>& pes) const;
  [[nodiscard]] std::string describe(const Awaited& awaited, milliseconds waited) const;
  [[nodiscard]] bool is_first_report(const std::string& text) const;

  const Settings& settings_;
  const std::vector<PeIdentity>& pes_;
  int my_pe_;
  std::map<int, PeStatus*> neighbours_;
};

}  // namespace gshmem::impl
