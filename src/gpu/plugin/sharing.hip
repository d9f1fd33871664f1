// The sharing interface on the HIP runtime and on CUDA's.
#include <map>
#include <mutex>
#include <thread>

#include "gpu/plugin/vendor.hpp"

namespace gshmem::impl {
namespace {

template <class T>
struct Release {
  void operator()(T* object) const {
    (void)gpu.run([&] { return release(object); });
  }

  Gpu& gpu;
  hipError_t (*release)(T*);
};
template <class T>
using Owned = std::unique_ptr<T, Release<T>>;
using Stream = std::remove_pointer_t<hipStream_t>;

class RuntimeSharing final : public Sharing {
 public:
  explicit RuntimeSharing(int number) : gpu_(number) {
    hipDeviceProp_t properties{};
    check(keeping_last_error([&] { return vendor::describe(number, properties, uuid_); }),
          "query the GPU");
  }

  Gpu& gpu() { return gpu_; }

  [[nodiscard]] GpuUuid uuid() const override { return uuid_; }

  [[nodiscard]] GpuAllocation inspect(const void* address) const override {
    return vendor::inspect(address);
  }
  [[nodiscard]] uint64_t allocation_id(const void* address) const override {
    return vendor::allocation_id(address);
  }

  IpcHandle export_memory(void* allocation) override {
    return vendor::export_memory(gpu_, allocation);
  }

  [[nodiscard]] bool frees_exports() const override { return vendor::frees_exports(); }

  void* import_memory(const IpcHandle& handle) override {
    return vendor::import_memory(
        gpu_, handle,
        "map another process's GPU memory (it must still be allocated, with peer access)");
  }

  void close_import(void* allocation) noexcept override {
    vendor::release_memory(gpu_, allocation, hipIpcCloseMemHandle);
  }

  void enable_access_to(const Sharing& owner) override {
    const int peer = static_cast<const RuntimeSharing&>(owner).gpu_.number();
    const hipError_t error = gpu_.run([&] { return hipDeviceEnablePeerAccess(peer, 0); });
    if (error != hipErrorPeerAccessAlreadyEnabled) check(error, "enable peer access");
  }

  void* allocate_word(uint64_t word) override {
    // Smaller allocations share a block, which would then stay mapped with the application's.
    Owned<void> allocation = allocate(size_t{2} << 20);
    const Owned<Stream> stream = create_stream();
    copy_word(allocation.get(), &word, stream.get());
    must("write GPU memory", [&] { return hipStreamSynchronize(stream.get()); });
    return allocation.release();
  }

  std::optional<uint64_t> read_word(const void* word, std::chrono::seconds limit) override {
    constexpr size_t bytes = sizeof(uint64_t);
    void* pinned = nullptr;
    must("allocate pinned memory", [&] { return vendor::allocate_pinned(&pinned, bytes); });
    Owned<void> on_host(pinned, {gpu_, hipHostFree});
    Owned<void> on_gpu = allocate(bytes);
    Owned<Stream> stream = create_stream();
    // A copy straight to the host need not cross the link between the GPUs.
    must("clear GPU memory", [&] { return hipMemsetAsync(on_gpu.get(), 0, bytes, stream.get()); });
    copy_word(on_gpu.get(), word, stream.get());
    copy_word(pinned, on_gpu.get(), stream.get());
    const auto deadline = std::chrono::steady_clock::now() + limit;
    hipError_t state = hipSuccess;
    while ((state = gpu_.run([&] { return hipStreamQuery(stream.get()); })) == hipErrorNotReady) {
      if (std::chrono::steady_clock::now() > deadline) {
        // The copies may still run, and freeing would wait for them.
        (void)stream.release();
        (void)on_gpu.release();
        (void)on_host.release();
        return std::nullopt;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    check(state, "read another GPU's memory");
    return *static_cast<const uint64_t*>(pinned);
  }

  std::unique_ptr<SharedEvent> create_event() override {
    return std::make_unique<vendor::Event>(gpu_);
  }
  std::unique_ptr<SharedEvent> import_event(const IpcHandle& handle) override {
    return std::make_unique<vendor::Event>(gpu_, handle);
  }

 private:
  template <class Call>
  void must(const char* what, Call call) {
    check(gpu_.run(call), what);
  }

  Owned<void> allocate(size_t bytes) {
    void* allocation = nullptr;
    must("allocate GPU memory", [&] { return hipMalloc(&allocation, bytes); });
    return {allocation, {gpu_, hipFree}};
  }

  Owned<Stream> create_stream() {
    hipStream_t stream = nullptr;
    must("make a stream", [&] { return hipStreamCreateWithFlags(&stream, hipStreamNonBlocking); });
    return {stream, {gpu_, hipStreamDestroy}};
  }

  void copy_word(void* dest, const void* source, hipStream_t stream) {
    must("copy to or from GPU memory",
         [&] { return hipMemcpyAsync(dest, source, sizeof(uint64_t), hipMemcpyDefault, stream); });
  }

  Gpu gpu_;
  GpuUuid uuid_{};
};

RuntimeSharing& numbered(int number) {
  static std::mutex mutex;
  static auto* all = new std::map<int, RuntimeSharing>;  // exit handlers may still close imports
  const std::scoped_lock lock(mutex);
  return all->try_emplace(number, number).first->second;
}

}  // namespace

Gpu& gpu_numbered(int number) { return numbered(number).gpu(); }
Sharing& sharing_of(int number) { return numbered(number); }

}  // namespace gshmem::impl
