// The queues that a PE's kernels drive, and the thread that watches them. Like the proxy's, that
// thread never enters the GPU's runtime.
#pragma once

#include <deque>
#include <thread>

#include "memory/peers.hpp"
#include "transport/gda/direct_nic.hpp"
#include "transport/gda/gpu_pages.hpp"
#include "transport/ipc/gpu_transport.hpp"
#include "transport/network/selection.hpp"

namespace gshmem::impl::gda {

class Queues {
 public:
  // Makes a queue for each of the `peers`, which must do likewise for this PE.
  Queues(DirectNic& nic, GpuTransport& gpu, const net::JobInfo& job, const std::vector<int>& peers);
  Queues(const Queues&) = delete;
  Queues& operator=(const Queues&) = delete;
  ~Queues();

  // What a peer needs in order to connect.
  struct Endpoint {
    detail::NicAddress sink;  // a word of GPU memory, whose read flushes earlier writes
    uint32_t number;          // of its queue for that PE
    bool gpu_keeps_order;
  };
  // By PE of the job: the endpoints for the others, and then theirs for this one.
  [[nodiscard]] std::vector<Endpoint> endpoints() const;
  void connect(const std::vector<Endpoint>& endpoints);

  // In GPU memory.
  [[nodiscard]] detail::Nic* for_kernels() const { return for_kernels_; }

  // Waits for the entries so far. If a queue has had any since the last time, `flush` gets its PE
  // and a word of that PE's GPU memory.
  void complete(const std::function<void(int pe, RemoteMemory sink)>& flush);

 private:
  struct Link {
    int pe = 0;
    std::unique_ptr<DirectQueue> queue;
    detail::NicQueue for_kernels{};
    uint64_t rung = 0;  // entries for which the thread has rung the doorbell
    std::atomic<uint64_t> flushed = 0;
    uint64_t completed = 0;       // as the thread last saw
    unsigned stalled_checks = 0;  // not wall time, which passes while a debugger stops the PE

    [[nodiscard]] uint64_t published() const {
      return __atomic_load_n(for_kernels.published, __ATOMIC_ACQUIRE);
    }
  };

  detail::Rings map(const detail::Rings& rings);
  void allocate(DirectNic& nic);
  void run();
  void check_for_failure();
  bool has_stalled(Link& link, uint64_t end) const;

  GpuTransport& gpu_;
  const net::JobInfo& job_;
  std::deque<Link> links_;
  GpuPages pages_;  // unpins the queues' memory before that goes
  std::unique_ptr<Registration> sink_;
  std::unique_ptr<Registration> results_;
  std::unique_ptr<detail::Nic> host_copy_;  // until it is uploaded
  detail::Nic* for_kernels_ = nullptr;
  bool host_rings_ = false;

  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace gshmem::impl::gda
