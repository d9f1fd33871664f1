// An urgent stream as one of the runtime's, with the highest priority.
#pragma once

#include "gpu/driver.hpp"
#include "gpu/plugin/calls.hpp"
#include "gpu/plugin/kernels.hpp"

namespace gshmem::impl {

class PriorityStream final : public UrgentStream {
 public:
  PriorityStream(const Device& device, Gpu& gpu, const Kernels& kernels)
      : device_(device), gpu_(gpu), kernels_(kernels) {
    const auto create = [&] {
      int lowest = 0;
      int highest = 0;
      if (const hipError_t error = hipDeviceGetStreamPriorityRange(&lowest, &highest)) return error;
      return hipStreamCreateWithPriority(&stream_, hipStreamNonBlocking, highest);
    };
    check(device_.is_abandoned() ? hipErrorLaunchTimeOut : gpu_.run(create), "make a stream");
  }
  PriorityStream(const PriorityStream&) = delete;
  PriorityStream& operator=(const PriorityStream&) = delete;
  ~PriorityStream() override {
    if (!device_.is_abandoned()) (void)gpu_.run([&] { return hipStreamDestroy(stream_); });
  }

  void copy(void* dest, const void* source, size_t bytes) override {
    check(run([&] { return hipMemcpyAsync(dest, source, bytes, hipMemcpyDefault, stream_); }),
          "copy to or from GPU memory");
  }

  void zero(void* dest, size_t bytes) override {
    check(run([&] { return hipMemsetAsync(dest, 0, bytes, stream_); }), "clear GPU memory");
  }

  void launch(const detail::Handle& handle, const Task& task) override {
    check(run([&] { return kernels_.launch(handle, task, stream_); }),
          "launch a kernel on the stream");
  }

  void synchronize() override {
    check(run([&] { return hipStreamSynchronize(stream_); }), "finish the stream's work");
  }

  bool is_idle() override {
    const hipError_t state = run([&] { return hipStreamQuery(stream_); });
    if (state != hipErrorNotReady) check(state, "finish the stream's work");
    return state == hipSuccess;
  }

 private:
  template <class Call>
  hipError_t run(Call call) {
    return device_.is_abandoned() ? hipErrorLaunchTimeOut : gpu_.run(stream_, call);
  }

  const Device& device_;
  Gpu& gpu_;
  const Kernels& kernels_;
  hipStream_t stream_ = nullptr;
};

}  // namespace gshmem::impl
