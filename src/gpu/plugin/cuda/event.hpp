// An interprocess event of CUDA's own.
#pragma once

#include "gpu/plugin/calls.hpp"

namespace gshmem::impl::vendor {

class Event final : public SharedEvent {
 public:
  explicit Event(Gpu& gpu) : gpu_(gpu) {
    const auto create = [&] {
      return cudaEventCreateWithFlags(&event_, cudaEventInterprocess | cudaEventDisableTiming);
    };
    check(gpu_.run(create), "make an interprocess event");
  }
  Event(Gpu& gpu, const IpcHandle& exported) : gpu_(gpu) {
    const auto handle = detail::bit_cast<cudaIpcEventHandle_t>(exported);
    check(gpu_.run([&] { return cudaIpcOpenEventHandle(&event_, handle); }),
          "open another process's event (it must still exist)");
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() override {
    (void)gpu_.run([&] { return cudaEventDestroy(event_); });
  }

  [[nodiscard]] IpcHandle handle() const override {
    cudaIpcEventHandle_t handle{};
    check(gpu_.run([&] { return cudaIpcGetEventHandle(&handle, event_); }), "share the event");
    return detail::bit_cast<IpcHandle>(handle);
  }

  void record(gshmem_stream_t stream) override {
    check(gpu_.run(stream, [&] { return cudaEventRecord(event_, native(stream)); }),
          "record the event");
  }

  void wait(gshmem_stream_t stream) override {
    check(gpu_.run(stream, [&] { return cudaStreamWaitEvent(native(stream), event_, 0); }),
          "make the stream wait for the event");
  }

 private:
  Gpu& gpu_;
  cudaEvent_t event_ = nullptr;
};

}  // namespace gshmem::impl::vendor
