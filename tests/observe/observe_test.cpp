// GSHMEM_STATS, and the ranges that a profiler gets.
#include <dlfcn.h>

#include <array>
#include <sstream>

#include "harness/forked_job.hpp"

namespace gshmem::test {
namespace {

struct Row {
  uint64_t calls = 0;
  uint64_t bytes = 0;
  double seconds = 0;
};

// By "call route".
std::map<std::string, Row> table_of(int pe, const std::string& output) {
  const std::string prefix = "gshmem PE " + std::to_string(pe) + ": stats: ";
  std::map<std::string, Row> table;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(prefix)) continue;
    std::istringstream cells(line.substr(prefix.size()));
    std::string call;
    std::string route;
    Row row;
    if (cells >> call >> route >> row.calls >> row.bytes >> row.seconds) {
      table[call.append(" ").append(route)] = row;
    }
  }
  return table;
}

bool contains(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

// PE 0 shares a node with PE 1, and none with PE 2.
void make_known_calls() {
  assert_true(gshmem_is_profiled(here->job));
  auto* words = static_cast<uint64_t*>(symmetric_zeros(64 * sizeof(uint64_t)));
  void* on_gpu = nullptr;
  assert_ok(gshmem_malloc(here->job, GSHMEM_SPACE_GPU, 256, &on_gpu));
  const std::array<uint64_t, 4> mine{};
  if (here->me == 0) {
    on_threads(4, [&](int thread) {
      for (int i = 0; i < 250; ++i)
        assert_ok(gshmem_put(here->ctx, words + thread, mine.data(), 8, 1));
    });
    assert_ok(gshmem_put(here->ctx, words, mine.data(), 32, 2));
    assert_ok(gshmem_put(here->ctx, nullptr, nullptr, 0, 2));
    assert_fails(GSHMEM_ERR_ARGUMENT, "PE 7", gshmem_put(here->ctx, words, mine.data(), 8, 7));
    assert_ok(gshmem_put_strided(here->ctx, words, 16, mine.data(), 8, 8, 3, 1));
    assert_ok(gshmem_atomic(here->ctx, GSHMEM_TYPE_INT32, GSHMEM_ATOMIC_ADD, words + 8, mine.data(),
                            nullptr, 2));
    const Stream stream;
    assert_ok(gshmem_get_on_stream(here->ctx, on_gpu, on_gpu, 200, 1, stream));
    stream.synchronize();
    assert_ok(gshmem_signal(here->ctx, words + 9, 1, GSHMEM_SIGNAL_SET, 1));
    assert_ok(gshmem_signal_wait(here->ctx, words + 9, GSHMEM_CMP_EQ, 1, nullptr));
  } else if (here->me == 1) {
    assert_ok(gshmem_signal_wait(here->ctx, words + 9, GSHMEM_CMP_EQ, 1, nullptr));

    assert_ok(gshmem_signal(here->ctx, words + 9, 1, GSHMEM_SIGNAL_SET, 0));
  }
  assert_ok(gshmem_alltoall(here->world, words + 16, words + 32, 16));
  assert_ok(gshmem_broadcast(gshmem_node_team(here->job), words + 40, words + 48, 24, 0));
  gshmem_ctx_t ctx = nullptr;
  assert_ok(gshmem_ctx_create(here->world, &ctx));
  assert_ok(gshmem_ctx_destroy(ctx));
  finish_test_job();
}

void statistics_count_by_call_and_route(void**) {
  const std::string output =
      ForkedJob{.settings = "stats=1\nnetwork=testwire", .nodes = "aab"}.run(make_known_calls);
  std::map<std::string, Row> table = table_of(0, output);
  const auto expect = [&](const char* name, uint64_t calls, uint64_t bytes) {
    if (table[name].calls != calls || table[name].bytes != bytes) {
      fail_msg("%s is wrong in:\n%s", name, output.c_str());
    }
  };
  expect("gshmem_put load/store", 1000, 8000);
  expect("gshmem_put network", 2, 32);
  expect("gshmem_put failed", 1, 0);
  expect("gshmem_put_strided load/store", 1, 24);
  expect("gshmem_atomic network", 1, 4);
  expect("gshmem_get_on_stream load/store", 1, 200);
  expect("gshmem_signal_wait -", 1, 0);
  expect("gshmem_alltoall network", 1, 48);
  expect("gshmem_broadcast load/store", 1, 24);
  expect("gshmem_ctx_destroy -", 1, 0);
  assert_true(table["gshmem_alltoall network"].seconds > 0);

  table = table_of(1, output);
  expect("gshmem_put load/store", 0, 0);
  expect("gshmem_broadcast load/store", 1, 0);
}

void a_failed_job_still_reports(void**) {
  const std::string output = ForkedJob{.n_pes = 1, .settings = "stats=1"}.run([] {
    assert_ok(gshmem_abort(here->job, "enough"));
    assert_fails(GSHMEM_ERR_ABORTED, "enough", gshmem_finalize(here->job));
  });
  assert_int_equal(table_of(0, output)["gshmem_abort -"].calls, 1);
}

std::string ranges_with(const char* settings) {
  return ForkedJob{.n_pes = 1, .settings = settings}.run([] {
    void* word = symmetric_zeros(8);
    const uint64_t value = 1;
    assert_ok(gshmem_put(here->ctx, word, &value, 8, 0));
    assert_fails(GSHMEM_ERR_ARGUMENT, "PE 1", gshmem_quiet_pe(here->ctx, 1));
    finish_test_job();
  });
}

void nothing_is_written_by_default(void**) {
  assert_string_equal(ranges_with(nullptr).c_str(), "");
}

void a_missing_profiler_is_a_warning(void**) {
  if (dlopen("libroctx64.so.4", RTLD_NOW) != nullptr) skip();
  assert_true(contains(ranges_with("profiler=roctx"), "no ranges: neither librocprofiler"));
}

void nvtx_gets_ranges(void**) {
#ifndef HAVE_NVTX
  skip();
#endif
  setenv("NVTX_INJECTION64_PATH", PROFILER, 1);
  const std::string found = ranges_with(nullptr);
  const std::string refused = ranges_with("profiler=none");
  unsetenv("NVTX_INJECTION64_PATH");
  assert_true(contains(found, "<nvtx gshmem gshmem_put><nvtx gshmem gshmem_quiet_pe>"));
  assert_string_equal(refused.c_str(), "");
}

// Last, since the libraries stay loaded.
void roctx_gets_ranges(void**) {
  const char* ranges = "<roctx gshmem_put><roctx gshmem_quiet_pe>";
  assert_non_null(dlopen(ROCTX, RTLD_NOW));
  assert_string_equal(ranges_with(nullptr).c_str(), "");
  assert_true(contains(ranges_with("profiler=roctx"), ranges));
  assert_non_null(dlopen(PROFILER, RTLD_NOW));
  assert_true(contains(ranges_with(nullptr), ranges));
}

const CMUnitTest tests[] = {
    cmocka_unit_test(statistics_count_by_call_and_route),
    cmocka_unit_test(a_failed_job_still_reports),
    cmocka_unit_test(nothing_is_written_by_default),
    cmocka_unit_test(a_missing_profiler_is_a_warning),
    cmocka_unit_test(nvtx_gets_ranges),
    cmocka_unit_test(roctx_gets_ranges),
};

}  // namespace
}  // namespace gshmem::test

int main() { return cmocka_run_group_tests(gshmem::test::tests, nullptr, nullptr); }
