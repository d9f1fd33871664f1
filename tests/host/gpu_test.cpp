// How a PE comes by its GPU, and life without one. The test driver has three GPUs here.
#include <sys/mman.h>

#include <cstdlib>
#include <fstream>
#include <gshmem/device/layout.hpp>
#include <iterator>

#include "harness/forked_job.hpp"
#include "harness/own_memory.hpp"

namespace gshmem::test {
namespace {

constexpr int n_gpus = 3;

int device_of(gshmem_job_t job) {
  int device = -1;
  assert_ok(gshmem_gpu_device(job, &device));
  return device;
}

void pass_a_ring(gshmem_space_t space) {
  const Symmetric<int> box(1, space);
  assert_ok(gshmem_put(here->ctx, box, &here->me, sizeof here->me, here->next));
  barrier();
  assert_int_equal(box.read(), here->previous);
}

bool gpu_plugin_is_loaded() {
  std::ifstream maps("/proc/self/maps");
  const std::string text(std::istreambuf_iterator<char>(maps), {});
  return text.find("gshmem-test.so") != std::string::npos;
}

void host_work_leaves_the_gpu_alone(void**) {
  ForkedJob{}.run([] {
    pass_a_ring(GSHMEM_SPACE_HOST);
    gshmem_team_t team = nullptr;
    assert_ok(gshmem_team_split(here->world, 0, 0, &team));
    assert_int_equal(sum_over_pes(1), here->n_pes);
    assert_false(gpu_plugin_is_loaded());
    pass_a_ring(GSHMEM_SPACE_PINNED);
    assert_true(gpu_plugin_is_loaded());
    finish_test_job();
  });
}

void without_a_gpu_only_the_gpu_calls_fail(void**) {
  ForkedJob{.settings = "GSHMEM_GPU_DRIVER=none"}.run([] {
    int count = -1;
    assert_ok(gshmem_gpu_count(here->job, &count));
    assert_int_equal(count, 0);
    void* block = &block;
    for (const gshmem_space_t space : {GSHMEM_SPACE_GPU, GSHMEM_SPACE_PINNED}) {
      assert_fails(GSHMEM_ERR_NO_GPU, "GSHMEM_GPU_DRIVER",
                   gshmem_malloc(here->job, space, 8, &block));
      assert_null(block);
    }
    assert_fails(GSHMEM_ERR_NO_GPU, "GPU", gshmem_gpu_device(here->job, &count));
    assert_fails(GSHMEM_ERR_NO_GPU, "GPU", gshmem_gpu_select(here->job, GSHMEM_GPU_BY_LOCAL_RANK));
    assert_fails(GSHMEM_ERR_NO_GPU, "GPU", gshmem_stream_create(here->job, &block));
    assert_int_not_equal(gshmem_barrier_on_stream(here->world, nullptr), GSHMEM_OK);
    pass_a_ring(GSHMEM_SPACE_HOST);
    finish_test_job();
  });
}

void one_pe_without_a_gpu_fails_the_allocation_of_all(void**) {
  ForkedJob{}.run([] {
    if (here->me == 1) setenv("GSHMEM_TEST_GPUS", "0", 1);
    void* block = nullptr;
    for (int attempt = 0; attempt < 2; ++attempt) {
      assert_fails(GSHMEM_ERR_NO_GPU, "PE 1",
                   gshmem_malloc(here->job, GSHMEM_SPACE_GPU, 8, &block));
    }
    pass_a_ring(GSHMEM_SPACE_HOST);
    finish_test_job();
  });
}

void a_call_chooses_the_gpu_for_good(void**) {
  ForkedJob{.n_pes = 4, .settings = "GSHMEM_GPU=1"}.run([] {
    int count = 0;
    assert_ok(gshmem_gpu_count(here->job, &count));
    assert_int_equal(count, n_gpus);
    for (const int absent : {n_gpus, -2}) {
      assert_fails(GSHMEM_ERR_ARGUMENT, "GPU", gshmem_gpu_select(here->job, absent));
    }
    const int mine = here->me % n_gpus;
    assert_ok(gshmem_gpu_select(here->job, GSHMEM_GPU_BY_LOCAL_RANK));
    assert_ok(gshmem_gpu_select(here->job, mine));
    assert_fails(GSHMEM_ERR_ARGUMENT, "GPU", gshmem_gpu_select(here->job, (mine + 1) % n_gpus));
    pass_a_ring(GSHMEM_SPACE_GPU);
    assert_int_equal(device_of(here->job), mine);
    finish_test_job();
  });
}

void a_setting_chooses_the_gpu(void**) {
  ForkedJob{.n_pes = 4, .settings = "GSHMEM_GPU=local-rank"}.run([] {
    assert_int_equal(device_of(here->job), here->me % n_gpus);
    finish_test_job();
  });
  ForkedJob{.settings = "GSHMEM_GPU=2"}.run([] {
    assert_int_equal(device_of(here->job), 2);
    finish_test_job();
  });
  ForkedJob{.settings = "GSHMEM_GPU=7"}.run([] {
    void* block = nullptr;
    const gshmem_status_t status = gshmem_malloc(here->job, GSHMEM_SPACE_GPU, 8, &block);
    assert_int_not_equal(status, GSHMEM_OK);
    assert_fails(status, "GSHMEM_GPU", status);
    finish_test_job();
  });
}

void by_default_a_pe_takes_the_current_device(void**) {
  ForkedJob{}.run([] {
    const int current = (here->me + 1) % n_gpus;
    assert_ok(gshmem_gpu_select(OtherJob(solo_options()), current));
    pass_a_ring(GSHMEM_SPACE_GPU);
    assert_int_equal(device_of(here->job), current);
    finish_test_job();
  });
}

void sharing_a_gpu_while_others_idle_gets_one_warning(void**) {
  const auto log_of = [](int n_pes, const char* settings) {
    return ForkedJob{.n_pes = n_pes, .settings = settings}.run([] {
      pass_a_ring(GSHMEM_SPACE_GPU);
      pass_a_ring(GSHMEM_SPACE_PINNED);
      finish_test_job();
    });
  };
  const std::string warning = log_of(3, nullptr);
  assert_int_not_equal(warning.find("GSHMEM_GPU"), std::string::npos);
  assert_int_equal(warning.find('\n'), warning.size() - 1);
  assert_true(log_of(3, "GSHMEM_LOG=error").empty());
  assert_true(log_of(2, "GSHMEM_GPU=local-rank").empty());
  assert_true(log_of(4, "GSHMEM_GPU=local-rank").empty());
}

std::string run_with_peer_access(const char* access, const char* network,
                                 const std::function<void()>& pe) {
  setenv("GSHMEM_TEST_PEER_ACCESS", access, 1);
  const std::string settings = std::string("GSHMEM_GPU=local-rank\nGSHMEM_NETWORK=") + network;
  std::string log = ForkedJob{.settings = settings.c_str()}.run([&] {
    pe();
    pass_a_ring(GSHMEM_SPACE_HOST);
    finish_test_job();
  });
  unsetenv("GSHMEM_TEST_PEER_ACCESS");
  return log;
}

void peer_access_that_does_not_work_is_found_out(void**) {
  const auto expect = [](const char* access, const char* network, const char* symptom) {
    run_with_peer_access(access, network, [&] {
      void* block = nullptr;
      assert_fails(GSHMEM_ERR_GPU, symptom, gshmem_malloc(here->job, GSHMEM_SPACE_GPU, 8, &block));
    });
  };
  expect("none", "absent", "no peer access");
  expect("garbles", "absent", "is advertised but does not work: a test read gave wrong data");
  expect("lacks-atomics", "absent", "carries no atomics");
  expect("drops-atomics", "absent", "carries no atomics");
  expect("hangs", "testwire", "is advertised but does not work: a test kernel still hangs");
}

void without_peer_access_the_network_stands_in(void**) {
  for (const char* access : {"none", "garbles"}) {
    const std::string warning = run_with_peer_access(access, "testwire", [] {
      pass_a_ring(GSHMEM_SPACE_GPU);
      const Symmetric<int> on_gpu(1, GSHMEM_SPACE_GPU);
      const Symmetric<int> on_host(1, GSHMEM_SPACE_HOST);
      assert_null(gshmem_ptr(here->ctx, on_gpu, here->next));
      assert_non_null(gshmem_ptr(here->ctx, on_host, here->next));
    });
    assert_int_not_equal(warning.find("through the network"), std::string::npos);
    assert_int_equal(warning.find('\n'), warning.size() - 1);
  }
}

// Every PE adds to PE 0's counter in each of four ways.
void count_on_the_first_gpu() {
  const Symmetric<uint64_t> counter(1, GSHMEM_SPACE_GPU);
  const Symmetric<uint64_t> ones(1, GSHMEM_SPACE_GPU);
  const uint64_t one = 1;
  ones.write(one);
  assert_non_null(gshmem_ptr(here->ctx, counter, here->next));
  assert_ok(
      gshmem_atomic(here->ctx, GSHMEM_TYPE_UINT64, GSHMEM_ATOMIC_ADD, counter, &one, nullptr, 0));
  assert_ok(gshmem_accumulate(here->ctx, counter, ones, 1, GSHMEM_TYPE_UINT64, GSHMEM_OP_SUM, 0));
  assert_ok(gshmem_signal_on_stream(here->ctx, counter, 1, GSHMEM_SIGNAL_ADD, 0, nullptr));
  assert_ok(gshmem_accumulate_on_stream(here->ctx, counter, ones, 1, GSHMEM_TYPE_UINT64,
                                        GSHMEM_OP_SUM, 0, nullptr));
  assert_ok(gshmem_barrier_on_stream(here->world, nullptr));
  assert_ok(gshmem_stream_synchronize(here->job, nullptr));
  barrier();
  assert_int_equal(counter.read(), here->me == 0 ? 4 * here->n_pes : 0);
}

void eight_gpus_count_right_with_and_without_peer_atomics(void**) {
  // The driver knows the owner only of a heap that is shared by its handle.
  const char* settings = "gpu=local-rank\nnetwork=testwire\ngpu_memory=fixed\nheap_size=4M";
  setenv("GSHMEM_TEST_GPUS", "8", 1);
  for (const std::string access : {"works", "lacks-atomics", "drops-atomics"}) {
    setenv("GSHMEM_TEST_PEER_ACCESS", access.c_str(), 1);
    const std::string log = ForkedJob{.n_pes = 8, .settings = settings}.run([] {
      count_on_the_first_gpu();
      pass_a_ring(GSHMEM_SPACE_GPU);
      finish_test_job();
    });
    assert_true(access == "works" ? log.empty()
                                  : log.find("makes all updates") != std::string::npos);
  }
  unsetenv("GSHMEM_TEST_PEER_ACCESS");
  setenv("GSHMEM_TEST_GPUS", std::to_string(n_gpus).c_str(), 1);
}

void a_window_lies_on_the_pes_own_gpu(void**) {
  ForkedJob{.n_pes = 1, .settings = "GSHMEM_GPU=0"}.run([] {
    assert_int_equal(device_of(here->job), 0);
    test_runtime()->make_current(1);
    gshmem_window_t window = nullptr;
    assert_fails(GSHMEM_ERR_ARGUMENT, "another GPU",
                 gshmem_window_create(here->job, OwnMemory(8).data(), 8, &window));
    finish_test_job();
  });
}

constexpr size_t mib = size_t{1} << 20;

// The whole of a heap that cannot grow, as its refusal of a larger block tells.
void expect_fixed_heap(gshmem_space_t space, size_t first_request, const char* size) {
  void* block = nullptr;
  assert_ok(gshmem_malloc(here->job, space, first_request, &block));
  assert_fails(GSHMEM_ERR_NO_MEMORY, (std::string("one allocation of ") + size).c_str(),
               gshmem_malloc(here->job, space, 20'000 * mib, &block));
  pass_a_ring(space);
  finish_test_job();
}

// A test GPU has 16 GiB.
void a_fixed_heap_follows_the_gpu_and_the_first_request(void**) {
  const auto expect = [](const char* gpu, size_t first_mib, const char* size) {
    const std::string settings = std::string("GSHMEM_GPU_MEMORY=fixed\nGSHMEM_GPU=") + gpu;
    ForkedJob{.settings = settings.c_str()}.run(
        [&] { expect_fixed_heap(GSHMEM_SPACE_GPU, first_mib * mib, size); });
  };
  expect("local-rank", 1, "2 GiB");
  expect("local-rank", 1024, "4 GiB");
  expect("local-rank", 5120, "12 GiB");
  expect("local-rank", 14848, "15 GiB");
  // Three PEs share this GPU.
  expect("0", 512, "2 GiB");
  expect("0", 2048, "4 GiB");
}

void a_fixed_heap_shrinks_to_what_every_gpu_has_left(void**) {
  const ForkedJob job{.settings = "GSHMEM_GPU_MEMORY=fixed\nGSHMEM_GPU=local-rank"};
  job.run([] {
    if (here->me == 1) setenv("GSHMEM_TEST_LARGEST_MIB", "300", 1);
    void* block = nullptr;
    assert_fails(GSHMEM_ERR_NO_MEMORY, "cannot make the GPU heap",
                 gshmem_malloc(here->job, GSHMEM_SPACE_GPU, 301 * mib, &block));
    expect_fixed_heap(GSHMEM_SPACE_GPU, mib, "256 MiB");
  });
}

void without_svm_the_pinned_heap_is_fixed(void**) {
  ForkedJob{.n_pes = 2}.run([] {
    if (here->me == 1) setenv("GSHMEM_TEST_NO_SVM", "1", 1);
    expect_fixed_heap(GSHMEM_SPACE_PINNED, 80 * mib, "320 MiB");
  });
}

void stream_calls_take_memory_that_the_application_has_pinned(void**) {
  ForkedJob{.n_pes = 2}.run([] {
    setenv("GSHMEM_TEST_NO_SVM", "1", 1);
    constexpr size_t bytes = size_t{64} << 10;
    auto* own = static_cast<int*>(
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    {
      const Symmetric<int> box(1, GSHMEM_SPACE_GPU);
      test_runtime()->pin(own, bytes);
      own[0] = here->me + 1;
      assert_ok(gshmem_put_on_stream(here->ctx, box, own, sizeof *own, here->next, nullptr));
      assert_ok(gshmem_barrier_on_stream(here->world, nullptr));
      assert_ok(gshmem_get_on_stream(here->ctx, own + 1, box, sizeof *own, here->me, nullptr));
      assert_ok(gshmem_stream_synchronize(here->job, nullptr));
      assert_int_equal(own[1], here->previous + 1);
      gshmem_window_t window = nullptr;
      assert_fails(GSHMEM_ERR_UNSUPPORTED, "is pinned host memory",
                   gshmem_window_create(here->job, own, bytes, &window));
      test_runtime()->unpin(own);
    }
    finish_test_job();
  });
}

void kernels_report_without_atomics_on_the_host(void**) {
  ForkedJob{.n_pes = 2, .settings = "GSHMEM_GPU=local-rank\nGSHMEM_REPORT_AFTER=200ms"}.run([] {
    setenv("GSHMEM_TEST_NO_HOST_ATOMICS", "1", 1);
    void* block = nullptr;
    assert_ok(gshmem_calloc(here->job, GSHMEM_SPACE_GPU, 1, sizeof(uint64_t), &block));
    auto* const word = static_cast<uint64_t*>(block);
    assert_ok(gshmem_signal_wait_on_stream(here->ctx, word, GSHMEM_CMP_EQ, 77, nullptr));
    await_output("to be == 77");
    assert_ok(gshmem_signal(here->ctx, word, 77, GSHMEM_SIGNAL_SET, here->me));
    assert_ok(gshmem_stream_synchronize(here->job, nullptr));
    barrier();

    // The other PE may have made the job fail already.
    (void)(here->me == 0 ? gshmem_barrier_on_stream(here->world, nullptr)
                         : gshmem_broadcast_on_stream(here->world, word, word, 8, 0, nullptr));
    const gshmem_status_t status = gshmem_stream_synchronize(here->job, nullptr);
    assert_int_not_equal(status, GSHMEM_OK);
    assert_fails(status, "broadcast", status);
  });
}

// The runtime is loaded after gshmem_init, as CUDA's is, and by another job.
void the_first_use_of_the_gpu_may_be_a_buffer(void**) {
  using Call = void (*)(int* on_gpu, int* symmetric);
  const Call calls[] = {
      [](int* on_gpu, int* box) { assert_ok(gshmem_put(here->ctx, box, on_gpu, 4, here->next)); },
      [](int* on_gpu, int* box) { assert_ok(gshmem_get(here->ctx, on_gpu, box, 4, here->next)); },
      [](int* on_gpu, int* box) {
        assert_ok(gshmem_put_strided(here->ctx, box, 4, on_gpu, 4, 4, 1, here->next));
      },
      [](int* on_gpu, int* box) {
        assert_ok(gshmem_reduce(here->world, box, on_gpu, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_MAX));
      },
      [](int* on_gpu, int* box) { assert_ok(gshmem_broadcast(here->world, on_gpu, box, 4, 0)); }};
  for (const Call call : calls) {
    ForkedJob{.n_pes = 2, .settings = "GSHMEM_LOG=error"}.run([&] {
      {
        const OtherJob loader(solo_options());
        device_of(loader);
        const OwnMemory on_gpu(4);
        const Symmetric<int> box(1, GSHMEM_SPACE_HOST);
        const int given = 7;
        assert_ok(gshmem_copy(loader, on_gpu.data(), &given, 4));
        *box.data() = 3;
        barrier();
        call(on_gpu.data<int>(), box);
        barrier();
        assert_bytes(on_gpu.data(), box.data(), 4);
      }
      finish_test_job();
    });
  }
}

void kernels_and_streams_need_memory_first(void**) {
  ForkedJob{.n_pes = 1}.run([] {
    Bytes handle(sizeof(detail::Handle));
    assert_fails(GSHMEM_ERR_ARGUMENT, "GPU or pinned",
                 gshmem_barrier_on_stream(here->world, nullptr));
    assert_fails(GSHMEM_ERR_ARGUMENT, "GPU or pinned",
                 gshmem_device_handle(here->ctx, detail::layout_id, handle.data(), handle.size()));
    pass_a_ring(GSHMEM_SPACE_PINNED);
    assert_ok(gshmem_barrier_on_stream(here->world, nullptr));
    assert_ok(gshmem_stream_synchronize(here->job, nullptr));
    const auto ask = [&](int layout, size_t bytes) {
      return gshmem_device_handle(here->ctx, layout, handle.data(), bytes);
    };
    assert_fails(GSHMEM_ERR_UNSUPPORTED, "rebuild", ask(1, handle.size()));
    for (const int step : {1, detail::layout_revision_unit}) {
      assert_fails(GSHMEM_ERR_UNSUPPORTED, "update", ask(detail::layout_id + step, handle.size()));
    }
    assert_fails(GSHMEM_ERR_ARGUMENT, "no handle", ask(detail::layout_id, 1));
    finish_test_job();
  });
}

const CMUnitTest tests[] = {
    cmocka_unit_test(host_work_leaves_the_gpu_alone),
    cmocka_unit_test(without_a_gpu_only_the_gpu_calls_fail),
    cmocka_unit_test(one_pe_without_a_gpu_fails_the_allocation_of_all),
    cmocka_unit_test(a_call_chooses_the_gpu_for_good),
    cmocka_unit_test(a_setting_chooses_the_gpu),
    cmocka_unit_test(by_default_a_pe_takes_the_current_device),
    cmocka_unit_test(sharing_a_gpu_while_others_idle_gets_one_warning),
    cmocka_unit_test(peer_access_that_does_not_work_is_found_out),
    cmocka_unit_test(without_peer_access_the_network_stands_in),
    cmocka_unit_test(eight_gpus_count_right_with_and_without_peer_atomics),
    cmocka_unit_test(a_window_lies_on_the_pes_own_gpu),
    cmocka_unit_test(a_fixed_heap_follows_the_gpu_and_the_first_request),
    cmocka_unit_test(a_fixed_heap_shrinks_to_what_every_gpu_has_left),
    cmocka_unit_test(without_svm_the_pinned_heap_is_fixed),
    cmocka_unit_test(stream_calls_take_memory_that_the_application_has_pinned),
    cmocka_unit_test(kernels_report_without_atomics_on_the_host),
    cmocka_unit_test(the_first_use_of_the_gpu_may_be_a_buffer),
    cmocka_unit_test(kernels_and_streams_need_memory_first),
};

}  // namespace
}  // namespace gshmem::test

int main() {
  setenv("GSHMEM_TEST_GPUS", std::to_string(gshmem::test::n_gpus).c_str(), 1);
  return cmocka_run_group_tests(gshmem::test::tests, nullptr, nullptr);
}
