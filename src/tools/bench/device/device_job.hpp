// A benchmark's Job with a GPU. Its host side is a gshmem job whichever library's kernels it times.
#pragma once

#include <optional>

#include "device/gpu.hpp"
#include "device/watchdog.hpp"
#include "gshmem_job.hpp"

namespace gshmem::bench {

class DeviceJob : public GshmemJob {
 public:
  void start() override {
    constexpr std::chrono::seconds timeout{20};
    GshmemJob::start();
    watchdog_.emplace(timeout, [this](const char* reason) { gshmem_abort(handle(), reason); });
    gpu_.emplace(gshmem_team_my_pe(gshmem_node_team(handle())));
    watchdog_->report_progress();
  }

  void finish() override {
    watchdog_.reset();
    GshmemJob::finish();
  }

  // Kernels must end before their memory goes.
  void abort(const char* reason) override {
    if (handle() != nullptr) gshmem_abort(handle(), reason);
    if (gpu_) (void)hipStreamSynchronize(gpu_->stream());
    watchdog_.reset();
    GshmemJob::abort(reason);
  }

  [[nodiscard]] const Gpu& gpu() const { return *gpu_; }

  // A number that no earlier batch of any case had: buffers keep the data of those.
  uint64_t next_batch() { return ++batches_; }

  // Collective. The longest time that any PE's GPU takes for what `enqueue` puts on its stream.
  template <class Enqueue>
  double slowest_ns(Enqueue enqueue) {
    double ns = gpu_->elapsed_ns(enqueue);
    must(gshmem_check(handle()));
    must(gshmem_reduce(world(), &ns, &ns, 1, GSHMEM_TYPE_DOUBLE, GSHMEM_OP_MAX));
    watchdog_->report_progress();
    return ns;
  }

 private:
  uint64_t batches_ = 0;
  std::optional<Gpu> gpu_;
  std::optional<Watchdog> watchdog_;
};

}  // namespace gshmem::bench
