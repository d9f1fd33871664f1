// Moves the network's data into and out of this PE's GPU, through pinned memory and as work items.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "transport/ipc/gpu_transport.hpp"
#include "transport/network/bounce.hpp"
#include "transport/network/copy_launcher.hpp"

namespace gshmem::impl::net {

class GpuStager {
 public:
  GpuStager() = default;
  GpuStager(const GpuStager&) = delete;
  GpuStager& operator=(const GpuStager&) = delete;
  ~GpuStager() { detach(); }

  // Takes all the memory that it will need, and pins the bounce buffers.
  void attach(GpuTransport& gpu, const Health& health, std::span<const Bounce* const> bounces);
  void detach() noexcept;
  [[nodiscard]] GpuTransport* gpu() const { return gpu_; }
  [[nodiscard]] detail::MailboxKey* mailbox() const { return launcher_->key(); }

  // These two take effect by finish(). `data` is dense, fits a message, and may be reused.
  void deposit(char* dest, const void* data, const Shape& shape);
  void update(void* word, const WordUpdate& update) { (void)stage_update(word, update); }
  // What follows comes after what went before.
  void fence() {
    if (launcher_) launcher_->end_phase();
    is_fenced_ = is_busy_;
  }
  // Call it before a store of the CPU, which the GPU does not order.
  void honour_fence() {
    if (is_fenced_) finish();
  }
  void launch() {
    if (is_busy_) launcher_->dispatch();
  }
  void finish();

  // The rest is complete on return, and comes after all of the above.

  // Returns the blocks of a message, dense, in memory that is valid until the next call.
  const char* collect(const char* source, const Shape& shape);
  uint64_t fetch(Target word, const WordUpdate& update);
  // To or from a bounce buffer.
  void copy(void* dest, const void* source, size_t bytes);

 private:
  // Room for data, and for one work item.
  char* make_room(size_t bytes);
  void move_blocks(char* dest, const char* source, const Shape& shape);
  const detail::Change& stage_update(void* word, const WordUpdate& update);

  GpuTransport* gpu_ = nullptr;
  std::optional<CopyLauncher> launcher_;
  char* arena_ = nullptr;  // it fills from the start, and is empty again after finish()
  std::vector<void*> pinned_;

  size_t arena_used_ = 0;
  bool is_busy_ = false;
  bool is_fenced_ = false;
};

}  // namespace gshmem::impl::net
