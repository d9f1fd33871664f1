// An exchange through one process that holds a socket to every PE: gshmem-run, or PE 0 of a job
// that starts from a unique id.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bootstrap/auth_listener.hpp"
#include "bootstrap/bootstrap.hpp"
#include "bootstrap/frame.hpp"

namespace gshmem::impl {

// The hub keeps the deadlines, since only it can say who is missing. Serves one gshmem_init.
class Hub {
 public:
  // Lets the owner interrupt the hub. `raise` throws, and is called once either event is readable.
  struct Interrupts {
    int if_pes_wait;  // watched only while some PE waits
    int at_once;
    std::function<void()> raise;
    std::function<void(int pe)> note_death{};  // optional; called before the others are told
  };

  Hub(int size, Interrupts interrupts);

  // Makes the calling thread PE 0.
  void take_part(const Hello& hello);

  // Waits for every PE. If this or relay() fails, every PE that has come is told why.
  void admit(AuthListener& auth_listener);

  // One exchange. `own` is PE 0's part if it takes part here. Returns the parts that PE 0 reads.
  std::string relay(const std::optional<std::string>& own,
                    Bootstrap::Sources sources = Bootstrap::every_pe);

 private:
  struct Member {
    Arrival pe;
    bool present = false;  // in the current step
    bool said_goodbye = false;
  };

  void add(Arrival& arrival);
  void mark_present(int rank);
  [[nodiscard]] std::vector<pollfd> watch_list(short events_if_absent) const;
  void check_progress(const std::vector<pollfd>& watched, const char* missed);
  [[noreturn]] void fail_lost(size_t rank);
  void dismiss(const Error& error);

  std::vector<Member> members_;
  Interrupts interrupts_;
  size_t present_ = 0;
  Deadline deadline_ = never;
  milliseconds timeout_{};  // the one that set the deadline
};

// A PE's side of a hub. `name` is the provider's and `hub` is what messages call the other end.
Bootstrap join_hub(const char* name, std::string hub, Descriptor socket, const Hello& hello);

}  // namespace gshmem::impl
