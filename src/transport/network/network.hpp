// The engine: one-sided operations on top of a wire. Thread-safe. Callers that wait drive it, and a
// thread of its own does while none does.
#pragma once

#include <thread>

#include "bootstrap/deadline.hpp"
#include "transport/network/client.hpp"
#include "transport/network/selection.hpp"
#include "transport/network/server.hpp"

namespace gshmem::impl::net {

class Network final : public Progress, private Listener {
 public:
  Network(ChosenWire chosen, const JobInfo& job, const Regions& regions);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network() override { close(); }

  // Such as "mpi (Open MPI v4.1.4)".
  [[nodiscard]] const std::string& description() const { return description_; }
  [[nodiscard]] bool has_nic_atomics() const { return nic_atomics_; }

  // With Completion::on_return these return once the local buffers are free or filled.
  void put(Target dest, Local source, const Shape& shape, Completion when);
  void get(Local dest, Target source, const Shape& shape, Completion when);
  // `fetched` is null, or host memory for the old value in the word's size.
  void atomic(Target word, const WordUpdate& update, void* fetched, Completion when);
  void put_signal(Target dest, Local source, size_t bytes, Target signal, const WordUpdate& update,
                  Completion when);
  // The library's own few bytes and their flag. They leave at once, and no quiet waits for them.
  void post(Target dest, const void* source, size_t bytes, Target flag, uint64_t value);

  // Waits only for operations on PEs that load and store reach too.
  void fence();
  void complete();
  void complete(int pe);

  bool drive() override;
  void halt() noexcept override;

  // From now on, buffers and targets may be GPU memory.
  void attach_gpu(GpuTransport& gpu);
  [[nodiscard]] detail::MailboxKey* mailbox() const { return stager_.mailbox(); }
  // For gda. The first is empty if the NIC cannot take the chunk or window around `location`. The
  // second pushes writes that `pe` has acknowledged on other queues into its GPU, by the next
  // quiet.
  std::optional<Registry::Keys> register_chunk(Location location);
  void flush_gpu_writes(int pe, RemoteMemory on_gpu);
  // A heap's chunk or a window is going.
  void forget(RegionId region, Range range) noexcept;

  // After the job's last barrier: waits until no peer needs this PE any more.
  void leave();
  // Stops the thread, and lets go of the wire and the GPU.
  void close() noexcept;

 private:
  // A failure that waits a little, for a better account or for what was sent before it.
  struct Verdict {
    Error error;
    Deadline due;
    const Peer* lost;
  };

  // Takes the lock for an operation on `pe`.
  std::unique_lock<EngineLock> enter(int pe);
  void start_atomic(Target word, const WordUpdate& update, void* fetched);
  void wait_for(const Receipt& receipt);
  void complete_each(bool only_near);
  bool progress();

  // The rest is in network_watch.cpp.
  void received(int pe, std::span<const std::byte> message) override;
  void completed(Ticket ticket) override;
  void lost(int pe, const std::string& reason) override;
  void take_notice(Peer& peer, const Record& record, const std::byte* body);
  void propose(Verdict verdict);
  void judge();
  void tick();
  void judge_silence(Peer& peer);
  void announce(const Error& failure);
  void drain(milliseconds limit);
  void run();
  [[nodiscard]] bool is_near(int pe) const {
    return regions_[RegionId::scratch].peers[pe] != nullptr;
  }

  JobInfo job_;
  const Regions& regions_;
  std::string description_;
  bool nic_atomics_;
  std::unique_ptr<Keepalive> keepalive_;
  EngineLock lock_;
  Channels channels_;
  GpuStager stager_;
  Registry registry_;
  Requests requests_;
  Client client_;
  Server server_;

  // Hints, which are read without the lock.
  std::atomic<bool> may_be_active_ = false;
  std::atomic<pthread_t> issuer_{};  // of the latest operation since the last poll
  std::atomic<Deadline> last_drive_{};
  std::atomic<bool> stopping_ = false;

  bool near_is_active_ = false;
  bool had_event_ = false;
  bool is_leaving_ = false;
  bool is_halting_ = false;
  std::optional<Verdict> verdict_;
  std::thread thread_;
};

}  // namespace gshmem::impl::net
