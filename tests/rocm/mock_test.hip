// The mock is as harsh as it claims to be. It runs as two PCIe cards without SVM or atomics.
#include <hip/hip_runtime.h>
#include <sys/mman.h>

#include <csignal>

#include "gpu/tasks.hpp"
#include "harness/forked_job.hpp"

#define assert_gpu(call) assert_int_equal(call, hipSuccess)

namespace gshmem::test {
namespace {

constexpr size_t page = 4096;
constexpr uint64_t mark = 0x1234'5678'9abc'def0;

// The mock takes this for the library's kernel, by its name.
template <class Work>
__global__ void run(detail::Handle /*handle*/, Work /*work*/) {}

__global__ void foreign() {}

template <class Work>
void finish(const Work& work) {
  run<<<1, 1>>>(detail::Handle{}, work);
  assert_gpu(hipDeviceSynchronize());
}

void copy_word(uint64_t* dest, const uint64_t* source) {
  finish(impl::Transfer{impl::Transfer::local, 0, dest, source, {sizeof *dest}});
}

template <class T = uint64_t>
T* on_gpu(unsigned kind = hipDeviceMallocDefault) {
  void* memory = nullptr;
  assert_gpu(hipExtMallocWithFlags(&memory, sizeof(T), kind));
  assert_gpu(hipMemset(memory, 0, sizeof(T)));
  return static_cast<T*>(memory);
}

struct Registered {
  Registered() {
    assert_gpu(hipHostRegister(for_host, page, hipHostRegisterMapped));
    assert_gpu(hipHostGetDevicePointer(reinterpret_cast<void**>(&for_kernels), for_host, 0));
    assert_ptr_not_equal(for_kernels, for_host);
  }

  uint64_t* for_host = static_cast<uint64_t*>(
      mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  uint64_t* for_kernels = nullptr;
};

hipStream_t new_stream(int priority) {
  hipStream_t stream = nullptr;
  assert_gpu(hipStreamCreateWithPriority(&stream, hipStreamNonBlocking, priority));
  return stream;
}

// The runtime does not survive a fork, so only children use it.
void in_child(const std::function<void()>& work) { ForkedJob{.n_pes = 1}.run(work); }

void expect_fault(const char* cause, const std::function<void()>& work) {
  const std::string output = ForkedJob{.n_pes = 1, .deaths = {{0, SIGABRT}}}.run(work);
  if (output.find(cause) == std::string::npos) fail_msg("no \"%s\" in: %s", cause, output.c_str());
}

void an_unknown_kernel_is_a_fault(void** /*state*/) {
  expect_fault("this kernel is unknown", [] {
    foreign<<<1, 1>>>();
    assert_gpu(hipDeviceSynchronize());
  });
}

void kernels_reach_pinned_memory_only_at_their_own_address(void** /*state*/) {
  in_child([] {
    const Registered words;
    words.for_host[0] = mark;
    copy_word(words.for_kernels + 1, words.for_kernels);
    assert_int_equal(words.for_host[1], mark);
  });
  expect_fault("memory access fault", [] { copy_word(on_gpu(), Registered().for_host); });
}

void the_cpu_does_not_reach_it_there(void** /*state*/) {
  if (pkey_free(pkey_alloc(0, PKEY_DISABLE_ACCESS)) != 0) not_applicable();
  ForkedJob{.n_pes = 1, .deaths = {{0, SIGSEGV}}}.run([] {
    (void)std::signal(SIGSEGV, SIG_DFL);
    *static_cast<volatile uint64_t*>(Registered().for_kernels) = mark;
  });
}

void a_peers_memory_must_be_mapped(void** /*state*/) {
  expect_fault("a buffer of GPU 0", [] {
    const uint64_t* theirs = on_gpu();
    assert_gpu(hipSetDevice(1));
    copy_word(on_gpu(), theirs);
  });
}

void an_atomic_needs_a_link_that_carries_it(void** /*state*/) {
  expect_fault("in host memory, across a link without atomics", [] {
    finish(impl::UpdateWord{Registered().for_kernels, {.op = Atomic::add, .operand = 1}, on_gpu()});
  });
}

// This card grants coarse-grained memory when it is asked for fine-grained memory.
void a_poll_needs_coherent_memory(void** /*state*/) {
  expect_fault("polls coarse-grained memory", [] {
    uint64_t* word = on_gpu(hipDeviceMallocFinegrained);
    detail::Handle handle{.memory = on_gpu<detail::TeamMemory>()};
    const detail::TeamState state{.alarm = on_gpu<detail::Alarm>(),
                                  .watchdog = on_gpu<detail::WatchdogState>()};
    assert_gpu(hipMemcpy(&handle.memory->state, &state, sizeof state, hipMemcpyHostToDevice));
    const impl::Sequence wait{1, {impl::SignalWait{word, mark, Cmp::eq}}};
    run<<<1, 1, 0, new_stream(0)>>>(handle, wait);
    for (uint64_t count = 1;; ++count) {
      assert_gpu(hipMemcpy(word, &count, sizeof count, hipMemcpyHostToDevice));
    }
  });
}

void streams_on_one_queue_block_each_other_whatever_their_priority(void** /*state*/) {
  in_child([] {
    setenv("MOCK_HIP_IGNORES_PRIORITIES", "1", 1);
    const Registered words;
    hipStream_t urgent = new_stream(-1);
    for (int i = 0; i < 8; ++i) {  // twice the queues that HIP takes
      assert_gpu(hipStreamWaitValue64(new_stream(0), words.for_kernels, 1, hipStreamWaitValueEq));
    }
    assert_gpu(hipStreamWriteValue64(urgent, words.for_kernels + 1, mark, 0));
    dawdle(100'000);
    assert_int_equal(__atomic_load_n(words.for_host + 1, __ATOMIC_ACQUIRE), 0);
    __atomic_store_n(words.for_host, 1, __ATOMIC_RELEASE);
    assert_gpu(hipStreamSynchronize(urgent));
    assert_int_equal(words.for_host[1], mark);
  });
}

}  // namespace
}  // namespace gshmem::test

int main() {
  using namespace gshmem::test;  // NOLINT(google-build-using-namespace)
  const CMUnitTest tests[] = {
      cmocka_unit_test(an_unknown_kernel_is_a_fault),
      cmocka_unit_test(kernels_reach_pinned_memory_only_at_their_own_address),
      cmocka_unit_test(the_cpu_does_not_reach_it_there),
      cmocka_unit_test(a_peers_memory_must_be_mapped),
      cmocka_unit_test(an_atomic_needs_a_link_that_carries_it),
      cmocka_unit_test(a_poll_needs_coherent_memory),
      cmocka_unit_test(streams_on_one_queue_block_each_other_whatever_their_priority),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
