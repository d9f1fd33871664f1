// An urgent stream on a hardware queue of its own. Its copies are kernels on that queue too, since
// a copy engine's queue may be held by a copy that the application has put behind a waiting kernel.
#pragma once

#include <algorithm>

#include "gpu/plugin/hip/hsa_queue.hpp"
#include "gpu/plugin/hip/memory.hpp"
#include "gpu/plugin/priority_stream.hpp"

namespace gshmem::impl::vendor {

class Stream final : public UrgentStream {
 public:
  Stream(Device& device, Gpu& gpu, const Kernels& kernels)
      : device_(device), gpu_(gpu), kernels_(kernels), queue_(device, gpu) {}
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override { device_.free_pinned(stages_); }

  void copy(void* dest, const void* source, size_t bytes) override {
    const Reach to = reach_of(dest);
    const Reach from = reach_of(source);
    if (to == Reach::kernels && from == Reach::kernels) return (void)move(dest, source, bytes);
    const std::scoped_lock lock(mutex_);
    if (to == Reach::kernels && from == Reach::cpu) {
      upload(detail::advance(dest, 0), detail::advance(source, 0), bytes);
    } else if (to == Reach::cpu && from == Reach::kernels) {
      download(detail::advance(dest, 0), detail::advance(source, 0), bytes);
    } else {
      copy_through_hip(dest, source, bytes);
    }
  }

  // Each copy doubles the part that is clear.
  void zero(void* dest, size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    static constexpr std::array<char, 4096> zeros{};
    char* const start = detail::advance(dest, 0);
    upload(start, zeros.data(), std::min(bytes, zeros.size()));
    for (size_t done = zeros.size(); done < bytes; done *= 2) {
      move(start + done, start, std::min(done, bytes - done));
    }
  }

  void launch(const detail::Handle& handle, const Task& task) override {
    queue_.dispatch(handle, task, kernels_.geometry(handle, task));
  }
  void synchronize() override { queue_.wait(queue_.last()); }
  bool is_idle() override { return queue_.is_done(queue_.last()); }

 private:
  using Ticket = hsa::Queue::Ticket;

  // Pageable memory passes through two pinned stages, so that the CPU and the GPU copy at once.
  static constexpr size_t stage_bytes = size_t{1} << 20;
  static constexpr size_t pack = sizeof(detail::Pack);
  static constexpr size_t most_in_a_piece = stage_bytes - pack;

  // Only HIP knows a way to what this process has allocated for another GPU.
  enum class Reach { cpu, kernels, hip };

  [[nodiscard]] Reach reach_of(const void* address) const {
    hipPointerAttribute_t attributes{};
    if (kind_of(address, attributes) == MemoryKind::pageable) return Reach::cpu;
    return !is_in_vram(attributes) || holder_of(attributes) == gpu_.number() ? Reach::kernels
                                                                             : Reach::hip;
  }

  // A short copy takes one wave, and so fits where a waiting grid has left the least room.
  Ticket move(void* dest, const void* source, size_t bytes) {
    constexpr Kernels::Geometry one_wave{1, 64};
    const Task task = Transfer{Transfer::local, 0, dest, source, {bytes}};
    return queue_.dispatch({}, task, bytes <= 4096 ? one_wave : kernels_.geometry({}, task));
  }

  // Room in the current stage that is aligned as `on_gpu` is, so that no word is torn.
  char* take_room(const void* on_gpu, size_t bytes) {
    if (used_ + pack + bytes > stage_bytes) {
      current_ = 1 - current_;
      used_ = 0;
      queue_.wait(last_use_[current_]);
    }
    char* room = stages_ + current_ * stage_bytes + used_ + detail::address_of(on_gpu) % pack;
    used_ += detail::round_up(pack + bytes, pack);
    return room;
  }

  void upload(char* dest, const char* source, size_t bytes) {
    for (size_t done = 0; done < bytes; done += most_in_a_piece) {
      const size_t piece = std::min(most_in_a_piece, bytes - done);
      char* room = take_room(dest + done, piece);
      std::memcpy(room, source + done, piece);
      last_use_[current_] = move(dest + done, room, piece);
    }
  }

  // Complete on return.
  void download(char* dest, const char* source, size_t bytes) {
    struct Piece {
      char* dest;
      const char* room;
      size_t bytes;
      Ticket ticket;
    };
    const auto finish = [&](const Piece& piece) {
      queue_.wait(piece.ticket);
      if (piece.bytes != 0) std::memcpy(piece.dest, piece.room, piece.bytes);
    };
    Piece previous{};
    for (size_t done = 0; done < bytes; done += most_in_a_piece) {
      const size_t piece = std::min(most_in_a_piece, bytes - done);
      char* room = take_room(source + done, piece);
      last_use_[current_] = move(room, source + done, piece);
      finish(std::exchange(previous, {dest + done, room, piece, last_use_[current_]}));
    }
    finish(previous);
  }

  void copy_through_hip(void* dest, const void* source, size_t bytes) {
    if (!hip_) hip_.emplace(device_, gpu_, kernels_);
    synchronize();
    hip_->copy(dest, source, bytes);
    hip_->synchronize();
  }

  Device& device_;
  Gpu& gpu_;
  const Kernels& kernels_;
  hsa::Queue queue_;

  std::mutex mutex_;  // for the rest
  char* stages_ = static_cast<char*>(device_.allocate_pinned(2 * stage_bytes));
  std::array<Ticket, 2> last_use_{};
  size_t current_ = 0;
  size_t used_ = 0;
  std::optional<PriorityStream> hip_;
};

}  // namespace gshmem::impl::vendor
