// A second mapping in the same process stands for the peer. This program holds the code under test,
// so sharing its data segment also moves that code's own variables and its table of libc calls.
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <fstream>
#include <list>
#include <optional>
#include <span>
#include <thread>

#include "memory/pages/mappings.hpp"
#include "memory/shared_pages.hpp"
#include "support/error.hpp"

#include "harness/cmocka.h"

extern "C" char data_start[], end[];

namespace gshmem::impl {
namespace {

constexpr size_t mib = size_t{1} << 20;
const size_t page = page_size();
volatile int initialized = 7;
volatile int set_by_early_fork_handler;

struct Shared {
  Shared(const volatile void* buffer, size_t bytes)
      : start(static_cast<char*>(const_cast<void*>(buffer))), pages(start, bytes) {
    if (pages.descriptor() >= 0) peer.emplace(pages.descriptor(), pages.exported());
  }

  [[nodiscard]] char* first_page() const { return start + pages.exported().part.offset; }
  template <class T>
  volatile T& at_peer(volatile T& object) const {
    return *reinterpret_cast<volatile T*>(peer->base() +
                                          (reinterpret_cast<volatile char*>(&object) - start));
  }
  [[nodiscard]] size_t committed() const {
    struct stat status{};
    assert_int_equal(fstat(pages.descriptor(), &status), 0);
    return status.st_blocks * 512;
  }

  char* start;
  SharedPages pages;
  std::optional<MappedPages> peer;
};

Shared data_segment() {
  char* const first = data_start - reinterpret_cast<uintptr_t>(data_start) % page;
  const size_t bytes = (end - first + page - 1) / page * page;
  share_static_data(first, bytes);
  return {first, bytes};
}

volatile char* map(size_t bytes, int protection = PROT_READ | PROT_WRITE, int flags = MAP_PRIVATE,
                   volatile char* at = nullptr) {
  void* start =
      mmap(const_cast<char*>(at), bytes, protection, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) abort();
  return static_cast<char*>(start);
}

void unmap(volatile char* start, size_t bytes) { munmap(const_cast<char*>(start), bytes); }

size_t shared_bytes() {
  size_t bytes = 0;
  for (const Mapping& mapping : mappings_in(all_addresses)) {
    if (mapping.name.starts_with("/memfd:gshmem-pages")) bytes += mapping.pages.bytes();
  }
  return bytes;
}

void assert_linked(const Shared& shared, volatile char& byte) {
  byte = 41;
  assert_int_equal(shared.at_peer(byte), 41);
  shared.at_peer(byte) = 42;
  assert_int_equal(byte, 42);
}

void assert_refused(gshmem_status_t status, const char* cause, const volatile void* buffer,
                    size_t bytes) {
  const size_t before = shared_bytes();
  const Outcome outcome = attempt([&] { const Shared shared(buffer, bytes); });
  assert_true(outcome.has_value());
  if (strstr(outcome->what(), cause) == nullptr) fail_msg("%s lacks %s", outcome->what(), cause);
  assert_int_equal(outcome->status(), status);
  assert_int_equal(shared_bytes(), before);
}

void assert_succeeds(pid_t child) {
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(status, 0);
}

// Static data stay shared for good, so their tests get a process of their own.
template <class Test>
void in_child(Test test) {
  const pid_t child = fork();
  if (child == 0) {
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    test();
    _exit(0);
  }
  assert_succeeds(child);
}

void only_the_inner_pages_of_any_memory_move(void** /*state*/) {
  std::vector<char> small(3 * page);
  std::vector<char> large(17 * mib);
  char stack[140 << 10];
  static char zeroed[140 << 10];
  for (const std::span<char> memory : {std::span<char>(small), {large}, {stack}, {zeroed}}) {
    std::ranges::fill(memory, 9);
    {
      const Shared shared(&memory[3], memory.size() - 6);
      const Range part = shared.pages.exported().part;
      assert_true(part.offset < page && memory.size() - 6 - part.end() < page);
      assert_memory_equal(shared.peer->base() + part.offset, shared.first_page(), part.bytes);
      assert_int_equal(shared_bytes(), 3 * part.bytes);
      assert_linked(shared, shared.first_page()[0]);
      assert_linked(shared, shared.first_page()[part.bytes - 1]);
      assert_true(shared.pages.still_has({0, memory.size() - 6}));
    }
    assert_int_equal(std::ranges::count(memory, 9), memory.size() - 2);
    assert_int_equal(std::ranges::count(memory, 42), 2);
    assert_int_equal(shared_bytes(), 0);
  }
  assert_int_equal(Shared(small.data(), page - 1).pages.exported().part.bytes, 0);
}

void buffers_of_different_jobs_overlap_and_end_in_any_order(void** /*state*/) {
  volatile char* memory = map(8 * page);
  std::optional<Shared> left(std::in_place, memory + 10, 2 * page);
  std::optional<Shared> all(std::in_place, memory, 8 * page);
  std::optional<Shared> right(std::in_place, memory + 4 * page, 2 * page);
  // No page moves under the first, whose ragged ends its owner may be writing.
  assert_int_equal(all->pages.exported().part.offset, 3 * page);
  assert_linked(*left, memory[page]);
  assert_linked(*all, memory[4 * page]);
  left.reset();
  all.reset();
  assert_linked(*right, memory[5 * page]);
  right.reset();
  assert_int_equal(shared_bytes(), 0);
  assert_int_equal(memory[page] + memory[4 * page] + memory[5 * page], 3 * 42);
}

// The pipe holds the very pages, as the kernel does those of an O_DIRECT read in flight.
void pinned_pages_beside_the_buffer_stay_in_place(void** /*state*/) {
  auto* memory = const_cast<char*>(map(4 * page));
  char* const neighbours[] = {memory + 99, memory + 3 * page + 100};
  int ends[2];
  assert_int_equal(pipe(ends), 0);
  for (char* byte : neighbours) {
    const iovec pinned{&(*byte = 1), 1};
    assert_int_equal(vmsplice(ends[1], &pinned, 1, 0), 1);
  }
  const Shared shared(memory + 100, 3 * page);
  for (char* byte : neighbours) {
    *byte = 2;
    char seen = 0;
    assert_int_equal(read(ends[0], &seen, 1), 1);
    assert_int_equal(seen, 2);
  }
}

void a_blocking_write_of_another_thread_goes_on(void** /*state*/) {
  int ends[2];
  assert_int_equal(pipe(ends), 0);
  std::vector<char> data(mib);
  ssize_t written = 0;
  std::thread writer([&] {
    written = write(ends[1], data.data(), data.size());
    close(ends[1]);
  });
  char received[4096];
  assert_int_equal(read(ends[0], received, 1), 1);
  {
    const Shared shared(map(2 * page), 2 * page);
    in_child([] {});
  }
  while (read(ends[0], received, sizeof received) > 0) {
  }
  writer.join();
  assert_int_equal(written, data.size());
}

size_t bytes_read_for(int count) {
  const auto bytes_read = [] {
    std::string key;
    size_t bytes = 0;
    std::ifstream("/proc/self/io") >> key >> bytes;
    return bytes;
  };
  volatile char* memory = map(2 * page * count);
  const size_t before = bytes_read();
  std::list<Shared> all;
  for (int i = 0; i < count; ++i) all.emplace_back(memory + 2 * page * i, page);
  all.clear();
  return bytes_read() - before;
}

void many_buffers_need_no_list_of_all_mappings(void** /*state*/) {
  const size_t one = bytes_read_for(1);
  if (one == 0 || one > 1000) skip();  // the kernel does not count, or is older than 6.11
  assert_in_range(bytes_read_for(300), 0, 300 * one);
}

// The writers block every signal, and write by atomics and by system calls. Threads come and go.
void share_data_among_writers() {
  static struct {
    std::atomic<long> first;
    char between[mib];
    std::atomic<long> second;
  } counters;
  std::memset(counters.between, 1, mib);
  static std::atomic<bool> done;
  static long received;
  long rounds = 0;
  long faults = 0;
  std::thread writer([&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    int ends[2];
    faults += pipe(ends);
    for (; !done; ++rounds) {
      for (int i = 0; i < 1000; ++i) ++counters.first, ++counters.second;
      faults += write(ends[1], &rounds, sizeof rounds) != read(ends[0], &received, sizeof received);
      faults += received != rounds;
    }
  });
  std::thread starter([] {
    while (!done) std::thread([] {}).join();
  });
  while (counters.first == 0) std::this_thread::yield();
  const Shared data = data_segment();
  assert_int_equal(data.at_peer(initialized), 7);
  for (int i = 0; i < 5; ++i) {
    in_child([] { assert_in_range(counters.first - counters.second, 0, 1); });
  }
  done = true;
  writer.join();
  starter.join();
  assert_int_equal(counters.first, 1000 * rounds);
  assert_int_equal(faults, 0);
}

void static_data_lose_no_write_and_are_copied_at_one_moment(void** /*state*/) {
  in_child(share_data_among_writers);
}

void static_data_move_in_a_pid_namespace_under_the_hosts_proc(void** /*state*/) {
  const pid_t child = fork();
  if (child == 0) {
    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0) _exit(77);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    in_child(share_data_among_writers);
    _exit(0);
  }
  int status = -1;
  assert_int_equal(waitpid(child, &status, 0), child);
  if (WEXITSTATUS(status) == 77) skip();
  assert_int_equal(status, 0);
}

void a_child_gets_its_own_static_data(void** /*state*/) {
  in_child([] {
    set_by_early_fork_handler = 0;
    const Shared data = data_segment();
    in_child([] {
      assert_int_equal(initialized + set_by_early_fork_handler, 7 + 1);
      initialized = 8;
    });
    assert_int_equal(data.at_peer(initialized) + set_by_early_fork_handler, 7);
  });
}

void a_core_dump_leaves_out_untouched_static_arrays(void** /*state*/) {
  static char untouched[64 * mib];
  const auto is_dumped = [](const volatile void* address) {
    std::ifstream list("/proc/self/smaps");
    Span span;
    bool is_found = false;
    for (std::string line; std::getline(list, line);) {
      if (is_found && line.starts_with("VmFlags:")) return line.find(" dd") == std::string::npos;
      char* rest = nullptr;
      span.start = std::strtoul(line.c_str(), &rest, 16);
      if (*rest != '-') continue;
      span.end = std::strtoul(rest + 1, nullptr, 16);
      is_found = span.holds(reinterpret_cast<uintptr_t>(address));
    }
    return true;
  };
  in_child([&] {
    const Shared data = data_segment();
    assert_true(is_dumped(&initialized));
    assert_false(is_dumped(&untouched[32 * mib]));
  });
}

// Another thread keeps changing the blocks on both sides of the buffer, and malloc's own records.
void a_child_gets_its_own_buffer_and_a_sound_heap(void** /*state*/) {
  struct sigaction before{};
  sigaction(SIGSEGV, nullptr, &before);
  std::vector<std::vector<char>> blocks(3, std::vector<char>(3 * page, 1));
  std::optional<Shared> shared(std::in_place, blocks[1].data(), 3 * page);
  volatile char& byte = *shared->first_page();
  std::atomic<bool> done = false;
  long adds = 0;
  auto* const counter = reinterpret_cast<volatile long*>(shared->first_page() + 8);
  *counter = 0;
  std::thread other([&] {
    for (; !done; ++adds) {
      __atomic_add_fetch(adds % 2 == 0 ? counter : &shared->at_peer(*counter), 1, __ATOMIC_RELAXED);
#if !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)  // a fork can break their malloc
      blocks[adds % 2 * 2] = std::vector<char>(2000 + adds % 5000, 1);
#endif
    }
  });
  for (int i = 0; i < 10; ++i) {
    in_child([&] {
      assert_int_equal(byte, 1);
      byte = 2;
      shared.reset();
      assert_int_equal(Shared(blocks[1].data(), 3 * page).at_peer(byte), 2);
      blocks[1] = std::vector<char>();
      const std::vector<std::vector<char>> more(100, std::vector<char>(3000));
    });
  }
  done = true;
  other.join();
  assert_int_equal(*counter, adds);
  assert_int_equal(byte, 1);
  // NOLINTNEXTLINE(bugprone-command-processor)
  assert_int_equal(WEXITSTATUS(system("exit 3")), 3);
  assert_linked(*shared, byte);
  struct sigaction after{};
  sigaction(SIGSEGV, nullptr, &after);
  assert_true(after.sa_handler == before.sa_handler);
}

void untouched_memory_stays_uncommitted(void** /*state*/) {
  constexpr size_t bytes = 1024 * mib;
  volatile char* memory = map(bytes);
  memory[bytes / 2] = 5;
  {
    const Shared shared(memory, bytes);
    const pid_t child = fork();
    if (child == 0) _exit(memory[bytes / 2] - 5 + memory[0]);
    assert_succeeds(child);
    assert_in_range(shared.committed(), 0, 4 * mib);
    assert_linked(shared, memory[bytes - 1]);
  }
  std::vector<unsigned char> resident(bytes / page);
  assert_int_equal(mincore(const_cast<char*>(memory), bytes, resident.data()), 0);
  assert_in_range(std::ranges::count(resident, 1) * page, 0, 8 * mib);
  assert_int_equal(memory[bytes / 2] + memory[bytes - 1], 5 + 42);
  unmap(memory, bytes);
}

void memory_that_replaces_a_buffer_is_left_untouched(void** /*state*/) {
  volatile char* memory = map(5 * page);
  volatile char* elsewhere = map(2 * page);
  volatile char* next = map(page);
  std::optional<Shared> stale(std::in_place, memory + 8, 4 * page);
  const Shared younger(next, page);
  memory[3 * page] = 1;
  assert_true(mremap(const_cast<char*>(memory) + 3 * page, page, 2 * page,
                     MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere) == elsewhere);
  elsewhere[page] = 3;
  assert_int_equal(*next, 0);
  assert_true(stale->pages.still_has({0, 2 * page}));
  assert_false(stale->pages.still_has({0, 4 * page}));

  map(2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, memory);
  memory[page] = 2;
  assert_false(stale->pages.still_has({0, 1}));
  assert_false(stale->pages.still_has({page, 1}));
  stale->at_peer(memory[page]) = 9;
  assert_int_equal(Shared(memory, 2 * page).pages.exported().part.bytes, 0);
  stale.reset();
  assert_int_equal(memory[page] + elsewhere[0] + elsewhere[page], 2 + 1 + 3);
  assert_int_equal(shared_bytes(), 3 * page);
}

__attribute__((noinline)) void share_own_frame(std::optional<Shared>& shared) {
  char buffer[512 << 10];
  std::memset(buffer, 1, sizeof buffer);
  shared.emplace(buffer, sizeof buffer);
}

template <class Work>
__attribute__((noinline)) void deep_in_the_stack(Work work) {
  *static_cast<volatile char*>(__builtin_alloca(256 << 10)) = 0;
  work();
}

void the_frame_of_a_buffer_may_end_first(void** /*state*/) {
  std::optional<Shared> shared;
  share_own_frame(shared);
  deep_in_the_stack([&] { shared.reset(); });
  share_own_frame(shared);
  deep_in_the_stack([] { in_child([] {}); });
  shared.reset();
  assert_int_equal(shared_bytes(), 0);
}

void refusals_name_the_cause(void** /*state*/) {
  assert_refused(GSHMEM_ERR_ARGUMENT, "read-only", "text", 4);
  assert_refused(GSHMEM_ERR_ARGUMENT, "may not read", map(page, PROT_NONE), 1);
  assert_refused(GSHMEM_ERR_ARGUMENT, "MAP_SHARED", map(page, PROT_READ | PROT_WRITE, MAP_SHARED),
                 1);
  volatile char* memory = map(3 * page);
  assert_refused(GSHMEM_ERR_ARGUMENT, "no buffer of", memory, SIZE_MAX);
  unmap(memory + page, page);
  assert_refused(GSHMEM_ERR_ARGUMENT, "not mapped", memory, 3 * page);
  const Shared shared(memory, page);
  assert_true(
      attempt([&] { MappedPages(shared.pages.descriptor(), {{0, page}, SIZE_MAX}); }).has_value());
}

void a_limit_on_files_refuses_only_what_exceeds_it(void** /*state*/) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit lowered{64 * mib, before.rlim_max};
  assert_int_equal(setrlimit(RLIMIT_FSIZE, &lowered), 0);
  volatile char* memory = map(256 * mib);
  assert_refused(GSHMEM_ERR_NO_MEMORY, "ulimit -f", memory, 65 * mib);
  const Shared low(memory, mib);
  const Shared high(memory + 192 * mib, 64 * mib);
  assert_linked(low, memory[0]);
  assert_linked(high, memory[256 * mib - 1]);
  setrlimit(RLIMIT_FSIZE, &before);
}

const CMUnitTest tests[] = {
    cmocka_unit_test(only_the_inner_pages_of_any_memory_move),
    cmocka_unit_test(buffers_of_different_jobs_overlap_and_end_in_any_order),
    cmocka_unit_test(pinned_pages_beside_the_buffer_stay_in_place),
    cmocka_unit_test(a_blocking_write_of_another_thread_goes_on),
    cmocka_unit_test(many_buffers_need_no_list_of_all_mappings),
    cmocka_unit_test(static_data_lose_no_write_and_are_copied_at_one_moment),
    cmocka_unit_test(static_data_move_in_a_pid_namespace_under_the_hosts_proc),
    cmocka_unit_test(a_child_gets_its_own_static_data),
    cmocka_unit_test(a_core_dump_leaves_out_untouched_static_arrays),
    cmocka_unit_test(a_child_gets_its_own_buffer_and_a_sound_heap),
    cmocka_unit_test(untouched_memory_stays_uncommitted),
    cmocka_unit_test(memory_that_replaces_a_buffer_is_left_untouched),
    cmocka_unit_test(the_frame_of_a_buffer_may_end_first),
    cmocka_unit_test(refusals_name_the_cause),
    cmocka_unit_test(a_limit_on_files_refuses_only_what_exceeds_it),
};

}  // namespace
}  // namespace gshmem::impl

int main() {
  // Registered first, so in a child it runs before the library's own handler.
  pthread_atfork(nullptr, nullptr, [] { gshmem::impl::set_by_early_fork_handler = 1; });
  return cmocka_run_group_tests(gshmem::impl::tests, nullptr, nullptr);
}
