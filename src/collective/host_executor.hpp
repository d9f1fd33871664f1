// Runs a team's schedules. No step waits for another member or for the network: the executor stops
// there, and any thread may resume it.
#pragma once

#include <future>
#include <optional>

#include "collective/agreement.hpp"
#include "collective/workspace.hpp"
#include "transport/network/network.hpp"

namespace gshmem::impl {

class HostExecutor {
 public:
  enum class State { waiting, progressed, done, disputed };
  // The progress engine leaves the GPU's runtime to the worker.
  enum class Caller { application, engine };

  // What lies in GPU memory, of the buffers that an algorithm touches.
  struct GpuUse {
    bool any = false;
    bool sent = false;                       // the application's buffer that a Send reads
    std::optional<detail::Handle> handle{};  // for kernels that reduce
  };

  explicit HostExecutor(Workspace& workspace) : workspace_(workspace) {}
  HostExecutor(const HostExecutor&) = delete;
  HostExecutor& operator=(const HostExecutor&) = delete;
  ~HostExecutor() { stop(); }

  // An algorithm that compares the members' headers, and one that follows it.
  void start(const Header& header, const GpuUse& gpu) {
    header_ = header;
    uncached_ = {};
    operation_ = header.signature.operation;
    rewind(true, gpu);
  }
  void go_on(const GpuUse& gpu) { rewind(false, gpu); }
  // Until the next start, copies to these addresses leave the caches alone.
  void bypass_caches(detail::Span destinations) { uncached_ = destinations; }
  // All members', once the first algorithm is done.
  [[nodiscard]] const Header& header() const { return header_; }

  // By one round at most.
  template <class Algorithm>
  State advance(Caller caller, Algorithm algorithm) {
    Schedule& schedule = workspace_.schedule();
    if (!std::exchange(has_round_, true)) schedule.emit_round(algorithm);
    const size_t before = next_;
    if (!run_round(caller)) return next_ != before ? State::progressed : State::waiting;
    if (is_disputed_) return State::disputed;
    next_ = 0;
    has_round_ = false;
    return schedule.has_more_rounds() ? State::progressed : State::done;
  }
  // While it is waiting.
  [[nodiscard]] Awaited describe() const;
  // From its return on, no step touches a buffer.
  void stop() noexcept;

 private:
  // A Send is up to three operations.
  enum class Part { header, data, signal };

  [[nodiscard]] const Router& router() const { return workspace_.router(); }
  [[nodiscard]] const Schedule& schedule() const { return workspace_.schedule(); }
  [[nodiscard]] bool has_posted(int local_rank, const step::Poll& step) const;
  void rewind(bool compares, const GpuUse& gpu);

  // Each returns whether it has finished.
  bool run_round(Caller caller);
  bool run_on_gpu(Caller caller);
  [[nodiscard]] bool run(const step::Copy& step) const;
  [[nodiscard]] bool run(const step::Reduce& step) const;
  static bool run(const Combine& /*step*/) { return false; }
  [[nodiscard]] bool run(const step::Post& step) const;
  bool run(const step::Poll& step);
  bool run(const step::Send& step);
  bool run(const step::Await& step);
  bool run(const step::Verdict& step);
  bool send(Part part, const net::Op& op);

  // The copies and kernels from `first` on. Returns the step after them.
  [[nodiscard]] size_t copy_with_gpu(size_t first) const;

  [[nodiscard]] Awaited describe(const step::Poll& step) const;
  [[nodiscard]] Awaited describe(const step::Await& step) const;
  [[nodiscard]] Awaited awaiting(std::vector<int> pes, bool compares, bool has_subtree) const;

  Workspace& workspace_;
  Header header_;
  Operation operation_ = Operation::inner;
  GpuUse gpu_;
  detail::Span uncached_{};
  bool has_round_ = false;
  bool is_disputed_ = false;
  size_t next_ = 0;

  size_t arrived_ = 0;             // of a Poll
  std::vector<uint64_t> awaited_;  // by member, the signals that have been taken
  Part part_ = Part::header;
  net::Cursor cursor_;
  net::Receipts receipts_;
  std::future<size_t> worker_run_;  // of copy_with_gpu()
};

}  // namespace gshmem::impl
