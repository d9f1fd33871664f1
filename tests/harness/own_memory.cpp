#include "harness/own_memory.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <string>

#include "harness/job.hpp"

namespace gshmem::test {
namespace {

// Calls a function of a runtime, whose arguments must have the exact sizes. Zero is success.
template <class... Arguments>
int try_call(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function != nullptr ? function(arguments...) : -1;
}

template <class... Arguments>
void call(void* library, const char* name, Arguments... arguments) {
  const int status = try_call(library, name, arguments...);
  if (status != 0) fail_msg("%s failed with status %d", name, status);
}

// Null unless there is an NVIDIA GPU.
void* cuda() {
  static void* const library = [] {
    void* found = dlopen("libcuda.so.1", RTLD_NOW);
    return found != nullptr && try_call(found, "cuInit", 0U) == 0 ? found : nullptr;
  }();
  return library;
}

void* hip() {
  for (const char* suffix : {".7", ".6", ".5", ""}) {
    const std::string name = std::string("libamdhip64.so") + suffix;
    if (void* loaded = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD)) return loaded;
  }
  return dlopen("libamdhip64.so", RTLD_NOW);
}

// The current device, once the thread has the context that the runtime would give it.
int cuda_device() {
  int device = 0;
  if (try_call(cuda(), "cuCtxGetDevice", &device) == 0) return device;
  void* context = nullptr;
  call(cuda(), "cuDevicePrimaryCtxRetain", &context, 0);
  call(cuda(), "cuCtxSetCurrent", context);
  return 0;
}

}  // namespace

const TestRuntime* test_runtime() {
  const char* driver = std::getenv("GSHMEM_GPU_DRIVER");
  const char* folder = std::getenv("GSHMEM_PLUGIN_DIR");
  if (driver == nullptr || folder == nullptr || std::string(driver) != "test") return nullptr;
  void* plugin = dlopen((std::string(folder) + "/gshmem-test.so").c_str(), RTLD_NOW);
  assert_non_null(plugin);
  return reinterpret_cast<decltype(&gshmem_test_runtime)>(dlsym(plugin, "gshmem_test_runtime"))();
}

bool OwnMemory::has(Kind kind) {
  if (test_runtime() != nullptr) return true;
  return cuda() != nullptr ? kind != Kind::coarse : kind != Kind::vmm;
}

size_t OwnMemory::free_bytes() {
  size_t free = 0;
  size_t total = 0;
  if (cuda() != nullptr) cuda_device();
  cuda() != nullptr ? call(cuda(), "cuMemGetInfo_v2", &free, &total)
                    : call(hip(), "hipMemGetInfo", &free, &total);
  return free;
}

OwnMemory::OwnMemory(size_t bytes, Kind kind) {
  if (const TestRuntime* runtime = test_runtime()) {
    start_ = runtime->allocate(bytes, kind);
    free_ = [this, runtime] { runtime->free(start_); };
  } else if (cuda() != nullptr) {
    from_cuda(bytes, kind);
  } else {
    from_hip(bytes, kind);
  }
}

void OwnMemory::from_cuda(size_t bytes, Kind kind) {
  const int device = cuda_device();
  free_ = [this] { call(cuda(), "cuMemFree_v2", start_); };
  if (kind == Kind::managed) {
    call(cuda(), "cuMemAllocManaged", &start_, bytes, 1U /* CU_MEM_ATTACH_GLOBAL */);
  } else if (kind == Kind::stream_ordered) {
    call(cuda(), "cuMemAllocAsync", &start_, bytes, nullptr);
    call(cuda(), "cuStreamSynchronize", nullptr);
  } else if (kind == Kind::vmm) {
    // A CUmemAllocationProp for pinned memory of the device, and a CUmemAccessDesc for its use.
    alignas(8) const std::array<int, 8> properties{1, 0, 1, device};
    const std::array<int, 3> access{1, device, 3};
    size_t page = 0;
    call(cuda(), "cuMemGetAllocationGranularity", &page, properties.data(), 0);
    const size_t size = (bytes + page - 1) / page * page;
    uint64_t memory = 0;
    call(cuda(), "cuMemCreate", &memory, size, properties.data(), 0ULL);
    call(cuda(), "cuMemAddressReserve", &start_, size, size_t{0}, nullptr, 0ULL);
    call(cuda(), "cuMemMap", start_, size, size_t{0}, memory, 0ULL);
    call(cuda(), "cuMemSetAccess", start_, size, access.data(), size_t{1});
    free_ = [this, size, memory] {
      call(cuda(), "cuMemUnmap", start_, size);
      call(cuda(), "cuMemRelease", memory);
      call(cuda(), "cuMemAddressFree", start_, size);
    };
  } else {
    call(cuda(), "cuMemAlloc_v2", &start_, bytes);
  }
}

void OwnMemory::from_hip(size_t bytes, Kind kind) {
  assert_non_null(hip());
  assert_true(has(kind));
  free_ = [this] { call(hip(), "hipFree", start_); };
  if (kind == Kind::managed) {
    call(hip(), "hipMallocManaged", &start_, bytes, 1U /* hipMemAttachGlobal */);
  } else if (kind == Kind::stream_ordered) {
    call(hip(), "hipMallocAsync", &start_, bytes, nullptr);
    call(hip(), "hipStreamSynchronize", nullptr);
  } else if (kind == Kind::coarse) {
    call(hip(), "hipMalloc", &start_, bytes);
  } else {
    call(hip(), "hipExtMallocWithFlags", &start_, bytes, 1U /* hipDeviceMallocFinegrained */);
  }
}

}  // namespace gshmem::test
