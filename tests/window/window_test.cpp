// Windows on the application's own host and GPU memory, from the host and from streams.
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <gshmem/gshmem.hpp>
#include <list>
#include <numeric>

#include "harness/own_window.hpp"

namespace gshmem::test {
namespace {

bool on_gpu() { return here->space == GSHMEM_SPACE_GPU; }

// PE 1 has nothing.
size_t uneven(int pe, size_t unit) { return pe == 1 ? 0 : unit * (pe + 1); }

void add_one(uint64_t* word, int pe, gshmem_status_t expected = GSHMEM_OK, const char* text = "") {
  const uint64_t one = 1;
  assert_fails(
      expected, text,
      gshmem_atomic(here->ctx, GSHMEM_TYPE_UINT64, GSHMEM_ATOMIC_ADD, word, &one, nullptr, pe));
}

void every_pe_reaches_the_whole_of_every_buffer(void**) {
  constexpr size_t unit = 1001;
  const size_t mine = uneven(here->me, unit);
  const OwnWindow window(mine, {.skew = static_cast<size_t>(here->me)});
  for (int distance = 0; distance < here->n_pes; ++distance) {
    const int pe = (here->me + distance) % here->n_pes;
    const size_t bytes = gshmem_window_bytes(window, pe);
    assert_int_equal(bytes, uneven(pe, unit));
    const Bytes sent = pattern(pe, bytes, distance);
    const size_t head = bytes / 3;
    assert_ok(gshmem_put(here->ctx, window.at(0), sent.data(), head, pe));
    assert_ok(gshmem_put(here->ctx, window.at(head), sent.data() + head, bytes - head, pe));
    barrier();
    Bytes expected(OwnWindow::guard + mine + OwnWindow::guard);
    std::ranges::copy(pattern(here->me, mine, distance), &expected[OwnWindow::guard]);
    assert_bytes(window.buffer() - OwnWindow::guard, expected.data(), expected.size());

    Bytes back(bytes);
    if (bytes != 0) {
      assert_ok(
          gshmem_get_strided(here->ctx, back.data(), 1, window.at(bytes - 1), -1, 1, bytes, pe));
    }
    assert_true(std::equal(back.rbegin(), back.rend(), sent.begin()));
    barrier();
  }
}

// A NIC registers host memory in slices. The second window lies where the first did.
void a_transfer_crosses_the_slices_of_a_large_window(void**) {
  if (on_gpu()) not_applicable();
  constexpr size_t slice = size_t{64} << 20;
  constexpr size_t bytes = size_t{1} << 20;
  for (int round = 0; round < 2; ++round) {
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    auto* pages =
        static_cast<char*>(mmap(nullptr, 3 * slice, PROT_READ | PROT_WRITE, flags, -1, 0));
    assert_ptr_not_equal(pages, MAP_FAILED);
    char* const middle = pages + 2 * slice - reinterpret_cast<uintptr_t>(pages) % slice - bytes / 2;
    gshmem_window_t window = nullptr;
    assert_ok(gshmem_window_create(here->job, middle - 3, slice, &window));
    void* const remote = gshmem_window_at(window, 3);
    const Bytes sent = pattern(here->next, bytes, round);
    assert_ok(gshmem_put(here->ctx, remote, sent.data(), bytes, here->next));
    barrier();
    assert_bytes(middle, pattern(here->me, bytes, round).data(), bytes);
    Bytes back(bytes);
    assert_ok(gshmem_get(here->ctx, back.data(), remote, bytes, here->next));
    assert_true(back == sent);
    assert_ok(gshmem_window_destroy(window));
    munmap(pages, 3 * slice);
  }
}

void a_range_is_checked_against_the_target(void**) {
  if (here->n_pes < 3) not_applicable();
  const OwnWindow window(uneven(here->me, 64));
  const Bytes data(256);
  assert_fails(GSHMEM_ERR_ARGUMENT, "has 64 bytes on PE 0",
               gshmem_put(here->ctx, window.at(60), data.data(), 5, 0));
  assert_fails(GSHMEM_ERR_ARGUMENT, "has 0 bytes on PE 1",
               gshmem_put(here->ctx, window.at(0), data.data(), 1, 1));
  add_one(window.at<uint64_t>(8), 0, GSHMEM_ERR_ARGUMENT, "has 64 bytes on PE 0");
  assert_null(gshmem_ptr(here->ctx, window.at(64), 0));
  assert_null(window.at(uneven(here->n_pes - 1, 64)));
  assert_int_equal(gshmem_window_bytes(window, -1), 0);
  if (here->me == 0) {
    assert_fails(GSHMEM_ERR_ARGUMENT, "has 64 bytes on PE 0",
                 gshmem_signal_wait(here->ctx, window.at<uint64_t>(8), GSHMEM_CMP_EQ, 0, nullptr));
  }
  gshmem_space_t space{};
  assert_ok(gshmem_space_of(here->job, window.at(100), &space));
  assert_int_equal(space, here->space);
  assert_fails(GSHMEM_ERR_ARGUMENT, "no block", gshmem_free(here->job, window.at(0)));
}

void atomics_signals_and_locks_work(void**) {
  const OwnWindow window(uneven(here->me, 64), {.skew = here->me % 2 * size_t{8}});
  auto* const counter = window.at<uint64_t>(0);
  auto* const lock = window.at<uint64_t>(1);
  auto* const guarded = window.at<uint64_t>(2);
  const int n = rounds(200);
  for (int i = 0; i < n; ++i) add_one(counter, 0);
  if (here->me != 1) {
    uint64_t value = 0;
    assert_ok(gshmem_lock(here->ctx, lock));
    assert_ok(gshmem_get(here->ctx, &value, guarded, sizeof value, 0));
    ++value;
    assert_ok(gshmem_put(here->ctx, guarded, &value, sizeof value, 0));
    assert_ok(gshmem_unlock(here->ctx, lock));
  }
  assert_ok(gshmem_quiet(here->ctx));
  const uint64_t last = 42;
  assert_ok(gshmem_put_signal(here->ctx, window.at<uint64_t>(4), &last, here->me == 0 ? 8 : 0,
                              window.at<uint64_t>(3), 1, GSHMEM_SIGNAL_ADD, 0));
  if (here->me != 0) return;
  assert_ok(
      gshmem_signal_wait(here->ctx, window.at<uint64_t>(3), GSHMEM_CMP_EQ, here->n_pes, nullptr));
  assert_int_equal(read_word(counter), n * here->n_pes);
  assert_int_equal(read_word(guarded), std::max(here->n_pes - 1, 1));
  assert_int_equal(read_word(window.at<uint64_t>(4)), last);
}

void a_word_must_be_aligned_on_every_pe(void**) {
  const OwnWindow window(64, {.skew = here->me == here->n_pes - 1 ? size_t{4} : 0});
  add_one(window.at<uint64_t>(1), 0, GSHMEM_ERR_ARGUMENT,
          "aligned to 8 bytes in every PE's buffer");
}

void sum_and_spread(const OwnWindow::Options& options, bool on_stream) {
  constexpr size_t count = 20000;
  const OwnWindow window((2 * count + here->me) * sizeof(int), options);
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), here->me);
  int* const source = window.at<int>(0);
  int* const dest = window.at<int>(count);
  copy_bytes(source, values.data(), count * sizeof(int));
  const auto check = [&](int first, int step) {
    for (int i = 0; int& value : values) value = first + step * i++;
    assert_bytes(dest, values.data(), count * sizeof(int));
  };
  std::optional<Stream> stream;
  if (on_stream) stream.emplace();

  assert_ok(
      stream ? gshmem_reduce_on_stream(here->world, dest, source, count, GSHMEM_TYPE_INT32,
                                       GSHMEM_OP_SUM, *stream)
             : gshmem_reduce(here->world, dest, source, count, GSHMEM_TYPE_INT32, GSHMEM_OP_SUM));
  if (stream) stream->synchronize();
  check(here->n_pes * (here->n_pes - 1) / 2, here->n_pes);

  const int root = here->n_pes - 1;
  const size_t bytes = count * sizeof(int);
  assert_ok(stream ? gshmem_broadcast_on_stream(here->world, dest, source, bytes, root, *stream)
                   : gshmem_broadcast(here->world, dest, source, bytes, root));
  if (stream) stream->synchronize();
  check(root, 1);
}

void collectives_take_windows(void**) {
  for (const bool on_stream : {false, true}) {
    if (on_stream && !on_gpu()) continue;
    sum_and_spread({}, on_stream);
    sum_and_spread({.skew = here->me * sizeof(int)}, on_stream);
    if (on_gpu()) sum_and_spread({.kind = OwnKind::coarse}, on_stream);
  }
}

// Blocks lie beyond the ends of their receivers' own buffers.
void a_variable_alltoall_takes_uneven_buffers(void**) {
  const size_t n_pes = here->n_pes;
  const size_t each = uneven(here->me, 100);
  const OwnWindow source(n_pes * each);
  copy_bytes(source.buffer(), pattern(here->me, n_pes * each).data(), n_pes * each);
  std::vector<size_t> sizes(4 * n_pes);  // the offsets and the bytes of dest, then of source
  Bytes expected;
  for (size_t pe = 0; pe < n_pes; ++pe) {
    const size_t theirs = uneven(pe, 100);
    sizes[pe] = theirs;
    sizes[n_pes + pe] = expected.size();
    sizes[2 * n_pes + pe] = each;
    sizes[3 * n_pes + pe] = pe * each;
    expected.resize(expected.size() + theirs);
    std::copy_n(pattern(pe, n_pes * theirs).begin() + here->me * theirs, theirs,
                expected.end() - theirs);
  }
  const Symmetric<unsigned char> dest(expected.size());
  assert_ok(gshmem_alltoallv(here->world, dest, sizes.data(), &sizes[n_pes], source.at(0),
                             &sizes[2 * n_pes], &sizes[3 * n_pes]));
  assert_bytes(dest, expected.data(), expected.size());
  if (!on_gpu()) return;

  const Symmetric<size_t> table(sizes.size());
  table.assign(sizes);
  fill_bytes(dest, 0, expected.size());
  const Stream stream;
  assert_ok(gshmem_alltoallv_on_stream(here->world, dest, table, table + n_pes, source.at(0),
                                       table + 2 * n_pes, table + 3 * n_pes, stream));
  stream.synchronize();
  assert_bytes(dest, expected.data(), expected.size());
}

// One team is older than the window, and one younger.
void streams_of_any_team_reach_a_window(void**) {
  if (!on_gpu()) not_applicable();
  std::array<gshmem_team_t, 2> teams{};
  assert_ok(gshmem_team_split(here->world, 0, -here->me, teams.data()));
  constexpr size_t bytes = 300 << 10;
  const OwnWindow window((2 + here->me) * bytes);
  assert_ok(gshmem_team_split(here->world, 0, -here->me, &teams[1]));
  const Stream stream;
  auto* const signal = window.at<uint64_t>(bytes / 8);
  for (uint64_t round = 1; gshmem_team_t team : teams) {
    copy_bytes(window.at(0), pattern(here->me, bytes / 2, round).data(), bytes / 2);
    const int pe = gshmem_team_translate(here->world, here->next, team);
    unsigned char* const last = window.at((2 + here->next) * bytes - bytes / 2);
    assert_ok(gshmem_put_signal_on_stream(gshmem_team_ctx(team), last, window.at(0), bytes / 2,
                                          signal, round, GSHMEM_SIGNAL_SET, pe, stream));
    assert_ok(gshmem_signal_wait_on_stream(here->ctx, signal, GSHMEM_CMP_EQ, round, stream));
    stream.synchronize();
    assert_bytes(window.buffer() + (2 + here->me) * bytes - bytes / 2,
                 pattern(here->previous, bytes / 2, round++).data(), bytes / 2);
    assert_ok(gshmem_team_destroy(team));
  }
}

void a_coarse_grained_window_takes_data_but_no_words(void**) {
  if (!on_gpu() || !OwnMemory::has(OwnKind::coarse)) not_applicable();
  const OwnWindow window(64, {.kind = here->me == 0 ? OwnKind::coarse : OwnKind::plain});
  assert_int_equal(gshmem_window_is_coherent(window), 0);
  assert_int_equal(gshmem_window_is_coherent(OwnWindow(8)), 1);
  auto* const word = window.at<uint64_t>(1);
  const Stream stream;
  const auto refused = [](gshmem_status_t status) {
    assert_fails(GSHMEM_ERR_UNSUPPORTED, "coarse-grained", status);
  };
  add_one(word, here->next, GSHMEM_ERR_UNSUPPORTED, "coarse-grained");
  refused(gshmem_signal(here->ctx, word, 1, GSHMEM_SIGNAL_SET, here->next));
  refused(gshmem_lock(here->ctx, word));
  refused(gshmem_signal_on_stream(here->ctx, word, 1, GSHMEM_SIGNAL_SET, here->next, stream));
  refused(gshmem_signal_wait_on_stream(here->ctx, word, GSHMEM_CMP_EQ, 1, stream));

  const Symmetric<uint64_t> signal;
  write_word(window.at<uint64_t>(0), here->me);
  assert_ok(gshmem_put_signal_on_stream(here->ctx, word, window.at(0), 8, signal, 1,
                                        GSHMEM_SIGNAL_SET, here->next, stream));
  assert_ok(gshmem_signal_wait_on_stream(here->ctx, signal, GSHMEM_CMP_EQ, 1, stream));
  stream.synchronize();
  assert_int_equal(read_word(word), here->previous);
}

void a_collect_never_overruns_the_shortest_buffer(void**) {
  if (!on_gpu() || here->n_pes == 1) not_applicable();
  gshmem_job_t job = nullptr;
  assert_ok(gshmem_init(nullptr, &job));
  {
    const size_t bytes = here->me == 1 ? 8 : 1024;
    const OwnWindow dest(bytes, {.job = job});
    const OwnMemory source(16);
    fill_bytes(source.data(), 0xff, 16);
    barrier();
    (void)gshmem_collectv_on_stream(gshmem_world(job), dest.at(0), bytes, source.data(), 16,
                                    nullptr, nullptr);
    assert_fails(GSHMEM_ERR_ABORTED, "do not fit", gshmem_stream_synchronize(job, nullptr));
    barrier();
    assert_bytes(dest.buffer(), Bytes(8 + OwnWindow::guard).data(), 8 + OwnWindow::guard);
  }
  assert_int_equal(gshmem_finalize(job), GSHMEM_ERR_ABORTED);
}

// Only the last PE is at fault.
void a_refused_buffer_fails_every_pe(void**) {
  const OwnWindow window(64);
  const Symmetric<char> block(64);
  const auto expect = [](gshmem_status_t status, const char* text, void* buffer, size_t bytes) {
    const bool culprit = here->me == here->n_pes - 1;
    gshmem_window_t made = nullptr;
    assert_fails(status, text, gshmem_window_create(here->job, buffer, culprit ? bytes : 0, &made));
    assert_null(made);
  };
  expect(GSHMEM_ERR_ARGUMENT, "buffer is NULL", nullptr, 8);
  expect(GSHMEM_ERR_ARGUMENT, "symmetric already", block, 8);
  expect(GSHMEM_ERR_ARGUMENT, "symmetric already", window.buffer() - 8, 9);
  assert_fails(GSHMEM_ERR_ARGUMENT, "window is NULL",
               gshmem_window_create(here->job, nullptr, 0, nullptr));
  assert_fails(GSHMEM_ERR_ARGUMENT, "window is NULL", gshmem_window_destroy(nullptr));
  if (here->n_pes > 1) {
    const OwnWindow other(8);
    assert_fails(GSHMEM_ERR_MISMATCH, "window",
                 gshmem_window_destroy(here->me == 0 ? window : other));
  }
  expect(GSHMEM_ERR_ARGUMENT, "read-only", const_cast<char*>("constant"), 8);
  if (!on_gpu()) return;
  if (OwnMemory::has(OwnKind::managed)) {
    expect(GSHMEM_ERR_UNSUPPORTED, "managed", OwnMemory(64, OwnKind::managed).data(), 64);
  }
  const OtherJob solo(solo_options());
  expect(GSHMEM_ERR_UNSUPPORTED, "pinned", Symmetric<char>(8, GSHMEM_SPACE_PINNED, solo), 8);
  if (here->n_pes == 1) return;
  gshmem_window_t made = nullptr;
  const OwnMemory gpu(8);
  Bytes host(8);
  assert_fails(GSHMEM_ERR_MISMATCH, "memory on PE 1",
               gshmem_window_create(here->job, here->me == 0 ? gpu.data() : host.data(), 8, &made));
}

// More than one slab of records, while another thread keeps using an older window.
void windows_come_and_go(void**) {
  const OwnWindow lasting(8);
  std::atomic<bool> done = false;
  uint64_t added = 0;
  on_threads(2, [&](int thread) {
    if (thread == 0) {
      for (; !done; ++added, dawdle(500)) add_one(lasting.at<uint64_t>(0), here->next);
      return;
    }
    std::list<OwnWindow> windows;
    for (int i = 0; i < 80; ++i) {
      const OwnWindow& window = windows.emplace_back(8);
      add_one(window.at<uint64_t>(0), here->next);
      barrier();
      assert_int_equal(read_word(window.at<uint64_t>(0)), 1);
      if (i % 8 == 7) windows.pop_front();
    }
    done = true;
  });
  barrier();
  assert_int_equal(sum_over_pes(read_word(lasting.at<uint64_t>(0))), sum_over_pes(added));
}

void the_buffer_is_ordinary_again_afterwards(void**) {
  std::vector<int> values(4 + here->me, -1);
  for (const bool by_finalize : {false, true}) {
    const Job job;
    gshmem_window_t left = nullptr;
    std::optional<Window<int>> window;
    if (by_finalize) {
      assert_ok(gshmem_window_create(job, values.data(), 4 * sizeof(int), &left));
    } else {
      assert_int_equal(window.emplace(job, values.data(), values.size()).size(here->next),
                       4 + here->next);
    }
    job.context().p(&values[by_finalize ? 1 : 0], here->me, here->next);
    window.reset();
    if (!by_finalize) {
      assert_fails(GSHMEM_ERR_ARGUMENT, "not in the job's symmetric memory",
                   gshmem_put(job.context(), values.data(), &here->me, 4, here->next));
    }
  }
  assert_int_equal(values[0], here->previous);
  assert_int_equal(values[1], here->previous);
  assert_int_equal(values[2], -1);
}

void only_whole_pages_have_an_address_on_other_pes(void**) {
  if (on_gpu()) not_applicable();
  const size_t page = getpagesize();
  auto* pages = static_cast<char*>(std::aligned_alloc(page, 3 * page));
  const bool is_mapped = gshmem_ptr(here->ctx, Symmetric<char>(), here->next) != nullptr;
  for (const size_t skew : {0, 8}) {
    const Job job;
    const Window<char> window(job, pages + skew, 2 * page);
    assert_int_equal(gshmem_ptr(job.context(), window.at(page), here->next) != nullptr,
                     here->n_pes == 1 || (is_mapped && skew == 0));
    const Bytes sent = pattern(here->me, 2 * page, skew);
    assert_ok(gshmem_put(job.context(), window.at(0), sent.data(), sent.size(), here->next));
    assert_ok(gshmem_barrier(job.world()));
    assert_bytes(pages + skew, pattern(here->previous, 2 * page, skew).data(), 2 * page);
  }
  std::free(pages);
}

// A store goes to the old pages, and the owner refuses a request.
void no_put_reaches_memory_that_has_replaced_a_buffer(void**) {
  if (on_gpu() || here->n_pes == 1) not_applicable();
  const size_t bytes = size_t{16} * getpagesize();
  const auto map = [&](void* at, int flags) {
    return static_cast<char*>(
        mmap(at, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0));
  };
  gshmem_job_t job = nullptr;
  assert_ok(gshmem_init(nullptr, &job));
  char* const memory = map(nullptr, 0);
  gshmem_window_t window = nullptr;
  assert_ok(gshmem_window_create(job, memory + 16, bytes - 32, &window));
  if (here->me == 1) assert_ptr_equal(map(memory, MAP_FIXED), memory);
  barrier();
  if (here->me == 0) {
    const Bytes ones(bytes - 32, 1);
    (void)gshmem_put(gshmem_default_ctx(job), memory + 16, ones.data(), ones.size(), 1);
  }
  assert_fails(GSHMEM_ERR_ABORTED, "was freed", gshmem_barrier(gshmem_world(job)));
  assert_int_equal(gshmem_finalize(job), GSHMEM_ERR_ABORTED);
  assert_bytes(memory, Bytes(bytes).data(), bytes);
  munmap(memory, bytes);
}

void a_window_may_be_empty_everywhere(void**) { assert_null(OwnWindow(0).at(0)); }

const CMUnitTest tests[] = {
    cmocka_unit_test(every_pe_reaches_the_whole_of_every_buffer),
    cmocka_unit_test(a_transfer_crosses_the_slices_of_a_large_window),
    cmocka_unit_test(a_range_is_checked_against_the_target),
    cmocka_unit_test(atomics_signals_and_locks_work),
    cmocka_unit_test(a_word_must_be_aligned_on_every_pe),
    cmocka_unit_test(collectives_take_windows),
    cmocka_unit_test(a_variable_alltoall_takes_uneven_buffers),
    cmocka_unit_test(streams_of_any_team_reach_a_window),
    cmocka_unit_test(a_coarse_grained_window_takes_data_but_no_words),
    cmocka_unit_test(a_collect_never_overruns_the_shortest_buffer),
    cmocka_unit_test(a_refused_buffer_fails_every_pe),
    cmocka_unit_test(windows_come_and_go),
    cmocka_unit_test(the_buffer_is_ordinary_again_afterwards),
    cmocka_unit_test(only_whole_pages_have_an_address_on_other_pes),
    cmocka_unit_test(no_put_reaches_memory_that_has_replaced_a_buffer),
    cmocka_unit_test(a_window_may_be_empty_everywhere),
};

}  // namespace
}  // namespace gshmem::test

int main() {
  using gshmem::test::tests;
  setenv("HSA_FORCE_FINE_GRAIN_PCIE", "1", 0);  // or a PCIe card grants only coarse-grained memory
  start_test_job(nullptr);
  if (test_needs_gpu()) {
    require_gpu();
  } else {
    run_job_tests(tests);
  }
  if (test_job_has_gpu()) run_tests_in_space(GSHMEM_SPACE_GPU, tests, LENGTH_OF(tests));
  return finish_test_job();
}
