// A benchmark's Job with an NCCL communicator of the same PEs, and each library's kinds of memory.
#pragma once

#include <nccl.h>

#include "device/device_job.hpp"
#include "support/text.hpp"

namespace gshmem::bench {

inline void check_nccl(ncclResult_t result) {
  if (result != ncclSuccess) {
    throw std::runtime_error(impl::concat("NCCL: ", ncclGetErrorString(result)));
  }
}

class NcclJob final : public DeviceJob {
 public:
  void start() override {
    DeviceJob::start();
    // Stream calls need the job to have GPU memory, whatever their buffers.
    must(gshmem_calloc(handle(), GSHMEM_SPACE_GPU, 1, sizeof(float), &token_));
    ncclUniqueId id{};
    if (me() == 0) check_nccl(ncclGetUniqueId(&id));
    must(gshmem_broadcast(world(), &id, &id, sizeof id, 0));
    check_nccl(ncclCommInitRank(&comm_, n_pes(), id, me()));
  }
  void finish() override {
    check_nccl(ncclCommDestroy(std::exchange(comm_, nullptr)));
    DeviceJob::finish();
  }
  // NCCL's kernels may be waiting for a PE that has failed.
  void abort(const char* reason) override {
    if (handle() != nullptr) gshmem_abort(handle(), reason);
    if (comm_ != nullptr) ncclCommAbort(comm_);
    DeviceJob::abort(reason);
  }

  [[nodiscard]] ncclComm_t comm() const { return comm_; }

 private:
  void* token_ = nullptr;
  ncclComm_t comm_ = nullptr;
};

enum class Memory : uint8_t { heap, nccl_window, cuda_malloc };

// Making and releasing it is collective. After a failure it goes with the process.
class Allocation {
 public:
  Allocation(const NcclJob& job, Memory memory, size_t bytes) : job_(job), memory_(memory) {
    if (memory == Memory::heap) {
      must(gshmem_malloc(job.handle(), GSHMEM_SPACE_GPU, bytes, &data_));
    } else if (memory == Memory::cuda_malloc) {
      check_gpu(cudaMalloc(&data_, bytes));
    } else {
      constexpr size_t page = NCCL_WIN_REQUIRED_ALIGNMENT;
      const size_t pages = (bytes + page - 1) / page * page;
      check_nccl(ncclMemAlloc(&data_, pages));
      check_nccl(
          ncclCommWindowRegister(job.comm(), data_, pages, &window_, NCCL_WIN_COLL_SYMMETRIC));
    }
  }

  [[nodiscard]] void* data() const { return data_; }

  void release() const {
    if (memory_ == Memory::heap) return must(gshmem_free(job_.handle(), data_));
    if (memory_ == Memory::cuda_malloc) return check_gpu(cudaFree(data_));
    check_nccl(ncclCommWindowDeregister(job_.comm(), window_));
    check_nccl(ncclMemFree(data_));
  }

 private:
  const NcclJob& job_;
  Memory memory_;
  void* data_ = nullptr;
  ncclWindow_t window_ = nullptr;
};

}  // namespace gshmem::bench
