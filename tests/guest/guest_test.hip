// The library beside an application that uses the GPU runtime itself. Each test starts jobs of its
// own, so that it sees their first use of the GPU.
#include <gshmem/gshmem.hpp>
#include <gshmem/hip_runtime.hpp>
#include <string>

#include "gpu/plugin/calls.hpp"
#include "harness/job.hpp"

#define assert_gpu(call) assert_int_equal(call, hipSuccess)

namespace gshmem::test {
namespace {

constexpr size_t count = 1024;
using Words = std::vector<uint64_t>;
// Checks the application's state after a step.
using Check = std::function<void(const char* step)>;

// The application's own GPU memory, full of the PE's number plus one.
class Own {
 public:
  Own() {
    const Words words(count, here->me + 1);
    assert_gpu(hipMalloc(&data_, bytes));
    assert_gpu(hipMemcpy(data_, words.data(), bytes, hipMemcpyHostToDevice));
    assert_gpu(hipDeviceSynchronize());
  }
  Own(const Own&) = delete;
  Own& operator=(const Own&) = delete;
  ~Own() { (void)hipFree(data_); }

  [[nodiscard]] uint64_t* data() const { return data_; }

 private:
  static constexpr size_t bytes = count * sizeof(uint64_t);
  uint64_t* data_ = nullptr;
};

void expect_words(const Job& job, const uint64_t* words, uint64_t value) {
  Words found(count);
  job.copy(found.data(), words, count);
  assert_true(found == Words(count, value));
}

void use_ipc(const Job& job, uint64_t* own, const Check& after) {
  const IpcAddresses all = ipc_exchange(job.world(), {{own, count}});
  after("the first exchange");
  if (const auto* next = all.get<uint64_t>(here->next)) expect_words(job, next, here->next + 1);
  job.world().sync();
  ipc_forget(job.world());
  after("closing an import");
  IpcHandle handle{};
  assert_fails(GSHMEM_ERR_ARGUMENT, "host memory", gshmem_ipc_export(&handle, 1, &handle));
  after("a refused export");
  const gshmem::Stream stream(job);
  const IpcEvent event;
  event.record(stream);
  stream.synchronize();
}

void use_heap(const Job& job, Space space, const uint64_t* own, const Check& after) {
  Buffer<uint64_t> box(job, count + 1, space);
  after("an allocation");
  const Context& ctx = job.context();
  ctx.put_signal(box.data(), own, count, &box[count], 1, Signal::add, here->next);
  ctx.signal_wait(&box[count], Cmp::eq, 1);
  expect_words(job, box.data(), here->previous + 1);
  after("a put from a peer");
  const gshmem::Stream stream(job);
  job.world().reduce_on_stream(box.data(), own, count, Op::sum, stream);
  stream.synchronize();
  expect_words(job, box.data(), here->n_pes * (here->n_pes + 1) / 2);
  after("a stream call");
}

// The whole life of a job, with every kind of call that enters the runtime.
void use_the_library(uint64_t* own, const Check& after) {
  {
    const Job job;
    after("the start");
    use_ipc(job, own, after);
    after("an event");
    for (const Space space : {Space::gpu, Space::pinned}) use_heap(job, space, own, after);
    after("a free");
    (void)job.world().split(0);
    after("a team");
    (void)Window<uint64_t>(job, own, count);
    after("a window");
    job.check();
  }
  after("the end");
}

void any_call_can_be_the_first_to_see_gpu_memory(void** /*state*/) {
  {
    const Own own;
    const Job job;
    job.world().reduce(own.data(), own.data(), count, Op::sum);
    expect_words(job, own.data(), here->n_pes * (here->n_pes + 1) / 2);
  }
  for (const bool puts : {true, false}) {
    const Own own;
    const Job job;
    Buffer<uint64_t> box(job, count);
    if (puts) {
      job.context().put(box.data(), own.data(), count, here->next);
      job.world().barrier();
      expect_words(job, box.data(), here->previous + 1);
    } else {
      job.context().get(own.data(), box.data(), count, here->next);
      expect_words(job, own.data(), 0);
    }
  }
}

// Runs `work` during a capture, on the capturing thread or on another. The stream is a blocking
// one, so any use of the legacy stream would show too.
void during_capture(hipStreamCaptureMode mode, bool on_another_thread,
                    const std::function<void(const Check&)>& work) {
  const Own target;
  hipStream_t stream = nullptr;
  assert_gpu(hipStreamCreate(&stream));
  assert_gpu(hipStreamBeginCapture(stream, mode));
  const Check after = [&](const char* step) {
    if (hipMemsetAsync(target.data(), 0, 8, stream) != hipSuccess) {
      fail_msg("%s has invalidated the capture\n", step);
    }
  };
  on_another_thread ? on_threads(1, [&](int /*thread*/) { work(after); }) : work(after);
  hipStreamCaptureMode of_thread = hipStreamCaptureModeGlobal;
  assert_gpu(hipThreadExchangeStreamCaptureMode(&of_thread));
  hipGraph_t graph = nullptr;
  assert_gpu(hipStreamEndCapture(stream, &graph));
#if !defined(__HIP__)  // HIP's captures set the thread's mode themselves
  assert_int_equal(of_thread, hipStreamCaptureModeGlobal);
#endif
  assert_gpu(hipGraphDestroy(graph));
  assert_gpu(hipStreamDestroy(stream));
}

void captures_go_on(void** /*state*/) {
  const Own own;
  const auto work = [&](const Check& after) { use_the_library(own.data(), after); };
  during_capture(hipStreamCaptureModeGlobal, false, work);
  during_capture(hipStreamCaptureModeGlobal, true, work);
  during_capture(hipStreamCaptureModeThreadLocal, false, work);
}

void a_capture_outlasts_a_failed_job(void** /*state*/) {
  during_capture(hipStreamCaptureModeGlobal, false, [](const Check& after) {
    const gshmem_options_t options = solo_options();
    gshmem_job_t job = nullptr;
    void* signal = nullptr;
    hipStream_t stream = nullptr;
    assert_gpu(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
    assert_ok(gshmem_init(&options, &job));
    assert_ok(gshmem_calloc(job, GSHMEM_SPACE_GPU, 1, sizeof(uint64_t), &signal));
    assert_ok(gshmem_signal_wait_on_stream(gshmem_default_ctx(job), static_cast<uint64_t*>(signal),
                                           GSHMEM_CMP_EQ, 1, stream));
    assert_ok(gshmem_abort(job, "enough"));
    assert_fails(GSHMEM_ERR_ABORTED, "enough", gshmem_finalize(job));
    after("the end of a failed job");
    assert_gpu(hipStreamDestroy(stream));
  });
  assert_gpu(hipDeviceSynchronize());
}

void the_last_error_stays_as_it_was(void** /*state*/) {
  const Own own;
  for (const int device : {0, -1}) {
    const hipError_t pending = hipSetDevice(device);
    assert_true((pending == hipSuccess) == (device == 0));
    use_the_library(own.data(), [&](const char* step) {
      if (hipPeekAtLastError() != pending) fail_msg("%s has changed the last error\n", step);
    });
    assert_int_equal(hipGetLastError(), pending);
  }
}

#if !defined(__HIP__)

Check expect_current(CUcontext expected) {
  return [expected](const char* step) {
    CUcontext context = nullptr;
    assert_gpu(GSHMEM_CU(cuCtxGetCurrent, &context));
    if (context != expected) fail_msg("%s has changed the current context\n", step);
  };
}

// It runs first.
void host_memory_needs_no_context(void** /*state*/) {
  const Job job;
  Words words(count, 1);
  Buffer<uint64_t> box(job, count);
  job.context().put(box.data(), words.data(), count, here->next);
  job.world().reduce(words.data(), words.data(), count, Op::sum);
  expect_words(job, words.data(), here->n_pes);
  (void)Window<uint64_t>(job, words.data(), count);
  IpcHandle handle{};
  assert_fails(GSHMEM_ERR_ARGUMENT, "host memory", gshmem_ipc_export(words.data(), 1, &handle));
  expect_current(nullptr)("a call on host memory");
  unsigned flags = 0;
  int active = 1;
  assert_gpu(GSHMEM_CU(cuDevicePrimaryCtxGetState, 0, &flags, &active));
  assert_false(active);
}

void a_thread_without_a_context_gets_one_only_by_selecting(void** /*state*/) {
  const Own own;
  uint64_t* pinned = nullptr;
  CUcontext primary = nullptr;
  assert_gpu(cudaMallocHost(&pinned, count * sizeof *pinned));
  assert_gpu(GSHMEM_CU(cuCtxGetCurrent, &primary));
  std::fill_n(pinned, count, here->me + 1);
  on_threads(1, [&](int /*thread*/) {
    use_the_library(own.data(), expect_current(nullptr));
    const Job job;
    use_heap(job, Space::gpu, pinned, expect_current(nullptr));
    job.gpu_select(0);
    expect_current(primary)("gshmem_gpu_select");
  });
  assert_gpu(cudaFreeHost(pinned));
}

__global__ void fill_late(uint64_t* words, uint64_t value) {
  for (const long long start = clock64(); clock64() - start < 2'000'000;) {
  }
  words[threadIdx.x] = value;
}

// The context's kernels reach the heap, and stream calls are ordered with them.
void work_in(CUcontext context) {
  const Check after = expect_current(context);
  const Own own;
  use_the_library(own.data(), after);
  Options options;
  options.settings = "gpu_memory=fixed\nheap_size=64M";
  const Job job(options);
  job.gpu_select(0);
  Buffer<uint64_t> box(job, count, Space::gpu);
  cudaStream_t created = nullptr;
  assert_gpu(cudaStreamCreate(&created));
  uint64_t value = 0;
  for (cudaStream_t stream : {cudaStream_t{}, created}) {
    fill_late<<<1, count, 0, stream>>>(box.data(), ++value);
    job.world().reduce_on_stream(own.data(), box.data(), count, Op::sum, stream);
    job.stream_synchronize(stream);
    expect_words(job, own.data(), value * here->n_pes);
  }
  after("a stream call");
  assert_gpu(cudaStreamDestroy(created));
}

// As an offload runtime makes one. The later tests show that the library forgets it again.
void the_applications_own_context_is_used(void** /*state*/) {
  using Create = CUresult (*)(CUcontext*, unsigned, CUdevice);
  const auto create = reinterpret_cast<Create>(impl::find_cuda_driver_function("cuCtxCreate_v2"));
  CUcontext context = nullptr;
  assert_int_equal(create(&context, 0, 0), CUDA_SUCCESS);
  work_in(context);
  assert_gpu(GSHMEM_CU(cuCtxDestroy, context));
}

void a_green_context_stays_current(void** /*state*/) {
#if CUDA_VERSION >= 12040
  CUdevResource all{};
  CUdevResource share{};
  unsigned shares = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  if (GSHMEM_CU(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM) != cudaSuccess) skip();
  assert_gpu(GSHMEM_CU(cuDevSmResourceSplitByCount, &share, &shares, &all, nullptr, 0, 8));
  assert_gpu(GSHMEM_CU(cuDevResourceGenerateDesc, &description, &share, 1));
  assert_gpu(GSHMEM_CU(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
  assert_gpu(GSHMEM_CU(cuCtxFromGreenCtx, &context, green));
  assert_gpu(GSHMEM_CU(cuCtxPushCurrent, context));
  work_in(context);
  // A job that began there outlives it.
  const Job job;
  const Buffer<uint64_t> box(job, count, Space::gpu);
  assert_gpu(GSHMEM_CU(cuCtxPopCurrent, &context));
  assert_gpu(GSHMEM_CU(cuGreenCtxDestroy, green));
  expect_words(job, box.data(), 0);
#else
  skip();
#endif
}

#endif

}  // namespace
}  // namespace gshmem::test

int main() {
  using namespace gshmem::test;  // NOLINT(google-build-using-namespace)
  const CMUnitTest tests[] = {
#if !defined(__HIP__)
      cmocka_unit_test(host_memory_needs_no_context),
#endif
      cmocka_unit_test(captures_go_on),
      cmocka_unit_test(a_capture_outlasts_a_failed_job),
#if !defined(__HIP__)
      cmocka_unit_test(the_applications_own_context_is_used),
      cmocka_unit_test(a_green_context_stays_current),
      cmocka_unit_test(a_thread_without_a_context_gets_one_only_by_selecting),
#endif
      cmocka_unit_test(the_last_error_stays_as_it_was),
      cmocka_unit_test(any_call_can_be_the_first_to_see_gpu_memory),
  };
  // With a share of the GPU under MPS, the driver refuses to split it for a green context.
  unsetenv("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
  start_test_job(nullptr);
  run_job_tests(tests);
  return finish_test_job();
}
