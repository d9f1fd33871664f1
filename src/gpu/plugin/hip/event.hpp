// An interprocess event on counters of our own. Before version 7, HIP's do not hold a stream back.
#pragma once

#include "gpu/event_counters.hpp"
#include "gpu/plugin/calls.hpp"

namespace gshmem::impl::vendor {

class Event final : public SharedEvent {
 public:
  explicit Event(Gpu& gpu) : gpu_(gpu) { open(); }
  Event(Gpu& gpu, const IpcHandle& handle) : gpu_(gpu), counters_(handle) { open(); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() override { close(); }

  [[nodiscard]] IpcHandle handle() const override { return counters_.handle(); }

  // The runtime writes the GPU's caches back before the count.
  void record(gshmem_stream_t stream) override {
    refuse_capture(stream);
    counters_.record([&](EventCounters::Record record) {
      const auto write = [&] {
        return hipStreamWriteValue64(native(stream), word_of(record), record.count, 0);
      };
      check(gpu_.run(stream, write), "record the event");
    });
  }

  void wait(gshmem_stream_t stream) override {
    refuse_capture(stream);
    const auto wait = [&] {
      if (const auto record = counters_.outstanding()) {
        const hipError_t error = hipStreamWaitValue64(
            native(stream), word_of(*record), record->count, hipStreamWaitValueGte, UINT64_MAX);
        if (error != hipSuccess) return error;
      }
      return hipEventRecord(fence_, native(stream));
    };
    check(gpu_.run(stream, wait), "make the stream wait for the event");
  }

 private:
  void open() {
    void* const start = counters_.start();
    const auto pin = [&] {
      return hipHostRegister(start, EventCounters::bytes, hipHostRegisterMapped);
    };
    check(gpu_.run(pin), "pin an event");
    const hipError_t error = gpu_.run([&] {
      const hipError_t mapped = hipHostGetDevicePointer(&for_kernels_, start, 0);
      return mapped != hipSuccess ? mapped
                                  : hipEventCreateWithFlags(&fence_, hipEventDisableTiming);
    });
    if (error != hipSuccess) close();
    check(error, "make an event");
  }

  // Unpinning waits for the streams that still use the counters.
  void close() {
    (void)gpu_.run([&] { return hipHostUnregister(counters_.start()); });
    if (fence_ != nullptr) (void)gpu_.run([&] { return hipEventDestroy(fence_); });
  }

  [[nodiscard]] void* word_of(EventCounters::Record record) const {
    return static_cast<char*>(for_kernels_) + record.offset;
  }

  // HIP would carry the operation out at once, and leave it out of the graph.
  void refuse_capture(gshmem_stream_t stream) {
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    check(gpu_.run(stream, [&] { return hipStreamIsCapturing(native(stream), &status); }),
          "use the stream");
    if (status == hipStreamCaptureStatusNone) return;
    fail(GSHMEM_ERR_GPU, "an interprocess event cannot be captured in a graph");
  }

  Gpu& gpu_;
  EventCounters counters_;
  void* for_kernels_ = nullptr;
  // Its record is a fence at system scope. Between two kernels there is only one for their GPU,
  // which may keep stale lines of a peer's memory.
  hipEvent_t fence_ = nullptr;
};

}  // namespace gshmem::impl::vendor
