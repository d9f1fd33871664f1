// The driver interface on the HIP runtime, and through <gshmem/hip_runtime.hpp> on CUDA's.
#include "gpu/driver.hpp"

#include <cstdio>
#include <cstdlib>
#include <iomanip>

#include "gpu/plugin/kernels.hpp"
#include "gpu/plugin/vendor.hpp"
#include "gpu/plugin/virtual_memory.hpp"
#include "support/error.hpp"
#include "support/plugin_entry.hpp"

namespace gshmem::impl {
namespace {

class RuntimeDevice final : public Device {
 public:
  RuntimeDevice(int number, const std::string& architecture)
      : number_(number), gpu_(gpu_numbered(number)) {
    const hipError_t loaded = vendor::may_have_code(architecture, GSHMEM_ARCHITECTURES)
                                  ? here([&] { return kernels_.load(number); })
                                  : hipErrorNoBinaryForGpu;
    if (loaded == hipErrorNoBinaryForGpu || loaded == hipErrorInvalidDeviceFunction) {
      fail(GSHMEM_ERR_UNSUPPORTED, "GPU ", number, " has the architecture ", architecture,
           ", but gshmem was built for ", GSHMEM_ARCHITECTURES, "; rebuild it with that in ",
           vendor::architectures_option);
    }
    check(loaded, "load the library's kernels");
    virtual_memory_ = open_virtual_memory(gpu_);
    check(gpu_.hold_context(), "open the GPU");
    [[maybe_unused]] static const int once = std::atexit([] { runtime_is_exiting = true; });
  }
  ~RuntimeDevice() override { gpu_.release_context(); }

  void adopt_thread() override { check(gpu_.make_current(), "select the GPU"); }

  void* allocate(size_t bytes) override {
    void* allocation = nullptr;
    const hipError_t error = here([&] { return vendor::allocate_coherent(&allocation, bytes); });
    if (error == hipErrorOutOfMemory) fail_short_of_memory(gpu_, bytes);
    check(error, "allocate GPU memory");
    return allocation;
  }

  void free(void* allocation) noexcept override {
    (void)here([&] { return hipFree(allocation); });
  }

  Sharing& sharing() override { return sharing_of(number_); }
  VirtualMemory* virtual_memory() override { return virtual_memory_.get(); }
  int export_dma_buf(void* start, size_t bytes, uint64_t& offset) override {
    return vendor::export_dma_buf(gpu_, start, bytes, offset);
  }

  [[nodiscard]] bool orders_nic_writes() const override {
    return vendor::orders_nic_writes(number_);
  }

  [[nodiscard]] bool has_host_atomics() const override { return vendor::has_host_atomics(number_); }

  void* allocate_pinned(size_t bytes) override {
    void* allocation = nullptr;
    check(here([&] { return vendor::allocate_pinned(&allocation, bytes); }),
          "allocate pinned memory");
    return allocation;
  }

  void free_pinned(void* allocation) noexcept override {
    (void)here([&] { return hipHostFree(allocation); });
  }

  void* pin(void* pages, size_t bytes) override { return map(pages, bytes, 0); }

  // Not every runtime has a use for the flag, and an emulated device has ordinary pages. A GPU
  // that uses the host's page tables accepts any page as ordinary, whether or not it can reach it.
  void* map_registers(void* pages, size_t bytes) override {
    void* for_kernels = nullptr;
    if (attempt([&] { for_kernels = map(pages, bytes, hipHostRegisterIoMemory); }) &&
        !vendor::uses_host_page_tables(number_)) {
      attempt([&] { for_kernels = map(pages, bytes, 0); });
    }
    return for_kernels;
  }

  void unpin(void* pages) noexcept override {
    (void)here([&] { return hipHostUnregister(pages); });
  }

  gshmem_stream_t create_stream(bool urgent) override {
    int lowest = 0;
    int highest = 0;
    check(here([&] { return hipDeviceGetStreamPriorityRange(&lowest, &highest); }),
          "query the GPU");
    hipStream_t stream = nullptr;
    check(here([&] {
            return hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, urgent ? highest : 0);
          }),
          "make a stream");
    return stream;
  }

  void destroy_stream(gshmem_stream_t stream) override {
    check(here([&] { return hipStreamDestroy(native(stream)); }), "destroy the stream");
  }

  void synchronize(gshmem_stream_t stream) override {
    check(on(stream, [&] { return hipStreamSynchronize(native(stream)); }),
          "finish the stream's work");
  }

  bool is_idle(gshmem_stream_t stream) override {
    const hipError_t state = on(stream, [&] { return hipStreamQuery(native(stream)); });
    if (state != hipErrorNotReady) check(state, "finish the stream's work");
    return state == hipSuccess;
  }

  // A free waits for every stream too, and unlike a device synchronization it spares captures.
  void synchronize_all() noexcept override {
    (void)here([] {
      void* token = nullptr;
      return hipMalloc(&token, 1) == hipSuccess ? hipFree(token) : hipDeviceSynchronize();
    });
  }

  void copy(void* dest, const void* source, size_t bytes, gshmem_stream_t stream) override {
    const auto copy = [&] {
      return hipMemcpyAsync(dest, source, bytes, hipMemcpyDefault, native(stream));
    };
    check(on(stream, copy), "copy to or from GPU memory");
  }

  void zero(void* dest, size_t bytes, gshmem_stream_t stream) override {
    check(on(stream, [&] { return hipMemsetAsync(dest, 0, bytes, native(stream)); }),
          "clear GPU memory");
  }

  void launch(const detail::Handle& handle, const Task& task, gshmem_stream_t stream) override {
    check(on(stream, [&] { return kernels_.launch(handle, task, native(stream)); }),
          "launch a kernel on the stream");
  }

 private:
  void* map(void* pages, size_t bytes, unsigned kind) {
    const unsigned flags = hipHostRegisterPortable | hipHostRegisterMapped | kind;
    check(here([&] { return hipHostRegister(pages, bytes, flags); }), "pin host memory");
    void* for_kernels = nullptr;
    const hipError_t error = here([&] { return hipHostGetDevicePointer(&for_kernels, pages, 0); });
    if (error != hipSuccess) unpin(pages);
    check(error, "map pinned memory for the GPU");
    return for_kernels;
  }

  template <class Call>
  hipError_t here(Call call) {
    return is_abandoned() ? hipErrorLaunchTimeOut : gpu_.run(call);
  }
  template <class Call>
  hipError_t on(gshmem_stream_t stream, Call call) {
    return is_abandoned() ? hipErrorLaunchTimeOut : gpu_.run(stream, call);
  }

  int number_;
  Gpu& gpu_;
  Kernels kernels_;
  std::unique_ptr<VirtualMemory> virtual_memory_;
};

class RuntimeDriver final : public Driver {
 public:
  [[nodiscard]] std::string description() const override {
    return concat(vendor::runtime(), ", built for ", GSHMEM_ARCHITECTURES);
  }

  [[nodiscard]] int device_count() const override {
    int count = 0;
    const hipError_t error = keeping_last_error([&] { return hipGetDeviceCount(&count); });
    if (error != hipSuccess) fail(GSHMEM_ERR_NO_GPU, hipGetErrorString(error));
    if (count == 0) fail(GSHMEM_ERR_NO_GPU, "the runtime finds no GPU");
    return count;
  }

  [[nodiscard]] DeviceInfo describe(int device) const override {
    hipDeviceProp_t properties{};
    GpuUuid uuid{};
    check(keeping_last_error([&] { return vendor::describe(device, properties, uuid); }),
          "query the GPU");
    std::string digits;
    for (const std::byte byte : uuid) {
      digits += concat(std::hex, std::setw(2), std::setfill('0'), static_cast<int>(byte));
    }
    std::array<char, 32> pci{};
    (void)std::snprintf(pci.data(), pci.size(), "%04x:%02x:%02x.0", properties.pciDomainID,
                        properties.pciBusID, properties.pciDeviceID);
    return {properties.name, vendor::architecture(properties), digits, properties.totalGlobalMem,
            pci.data()};
  }

  [[nodiscard]] MemoryKind kind_of(const void* address) const override {
    return vendor::kind_of(address);
  }

  [[nodiscard]] int current_device() const override { return impl::current_device(); }
  void make_current(int device) override {
    check(gpu_numbered(device).make_current(), "select the GPU");
  }

  std::unique_ptr<Device> open(int device) override {
    return std::make_unique<RuntimeDevice>(device, describe(device).architecture);
  }

  Sharing& sharing(int device) override { return sharing_of(device); }
};

}  // namespace
}  // namespace gshmem::impl

#if !defined(__HIP_DEVICE_COMPILE__)
GSHMEM_PLUGIN(gshmem::impl::Driver, gshmem::impl::RuntimeDriver)
#endif
