// Every kind of wait for a PE that is stuck, stopped or dead, on a node and across the test wire.
#include "harness/waits.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <string_view>

#include "wire/words.hpp"

namespace gshmem::test {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::seconds;

constexpr const char* soon = "GSHMEM_REPORT_AFTER=50ms";

// What the PEs and the test tell each other, past the library.
struct Notes {
  std::atomic<int> victim_pid;
  std::atomic<Clock::time_point> death;
};
Notes* notes;

std::string name_of_victim() {
  std::string host(256, '\0');
  gethostname(host.data(), host.size() - 1);
  host.resize(host.find('\0'));
  return "PE 1 (pid " + std::to_string(notes->victim_pid) + " on " + host + ")";
}

Scene enter_scene(bool with_stream = false) {
  if (here->me == victim) notes->victim_pid = getpid();
  return set_scene(with_stream);
}

size_t count_of(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

const Wait& wait_named(std::string_view name) {
  for (const Wait& wait : waits) {
    if (wait.name == name) return wait;
  }
  std::abort();
}

ForkedJob job_for(const Wait& wait, const char* nodes, const char* settings) {
  print_message("%s on %s\n", wait.name, nodes);
  return {.n_pes = static_cast<int>(std::string_view(nodes).size()),
          .space = wait.on_stream ? GSHMEM_SPACE_GPU : GSHMEM_SPACE_HOST,
          .settings = settings,
          .nodes = nodes};
}

// On a real GPU, only those of streams.
void for_each_wait(const std::function<void(const Wait&, const char* nodes)>& play) {
  for (const Wait& wait : waits) {
    if (test_needs_gpu() && !wait.on_stream) continue;
    for (const char* nodes : {"aa", "ab"}) play(wait, nodes);
  }
}

// The part of its report that tells a wait from the others.
std::string awaited_by(const Wait& wait) {
  const std::string name = wait.name;
  if (name == "lock") return "for the lock at 0x";
  if (name.find("wait") != std::string::npos) return " to be == 1 (it is 0)";
  // Between nodes the host runs it, and names the call.
  if (wait.on_stream) return name_of_victim() + " to enter ";
  return name_of_victim() + " to enter gshmem_" + (name == "split" ? "team_split" : name);
}

void every_stuck_wait_is_reported(void**) {
  for_each_wait([](const Wait& wait, const char* nodes) {
    if (std::string_view(wait.name).starts_with("a loop")) return;
    job_for(wait, nodes, soon).run([&] {
      Scene scene = enter_scene(wait.on_stream);
      if (here->me == victim) {
        await_output(awaited_by(wait));
        assert_ok(gshmem_abort(here->job, "reported"));
      } else {
        assert_fails(GSHMEM_ERR_ABORTED, "reported", wait.call(scene));
      }
      assert_fails(GSHMEM_ERR_ABORTED, "reported", gshmem_finalize(here->job));
    });
  });
}

// The first of the victim's group has come, and the level above waits for it in turn.
void a_slow_pe_is_named_once_and_the_job_goes_on(void**) {
  const auto report = [] {
    return name_of_victim() + " to enter gshmem_sync in the team of PEs 0-7";
  };
  const ForkedJob job{.n_pes = 8, .settings = "GSHMEM_REPORT_AFTER=1s\nGSHMEM_COLLECTIVE_RADIX=4"};
  const std::string output = job.run([&] {
    enter_scene();
    if (here->me == victim) {
      await_output(report());
      await_output("or a PE in its subtree, to enter gshmem_sync");
      dawdle(1'200'000);
    }
    assert_ok(gshmem_sync(here->world));
    assert_ok(gshmem_finalize(here->job));
  });
  assert_int_equal(count_of(output, report()), 1);
  assert_int_equal(count_of(output, "gshmem_sync"), 2);
}

void a_wait_for_a_word_names_those_that_do_not_wait(void**) {
  ForkedJob{.n_pes = 2, .settings = soon}.run([] {
    auto* words = static_cast<int32_t*>(symmetric_zeros(16));
    const std::array<int32_t, 4> values{0, 0, -5, 0};
    const Scene scene = enter_scene();
    if (here->me == victim) {
      assert_ok(gshmem_signal(here->ctx, scene.words, 1, GSHMEM_SIGNAL_SET, 0));
      await_output("to be <= -5 (it is 0), among 4 words; on the same node, " + name_of_victim() +
                   " is not waiting");
      assert_ok(gshmem_put(here->ctx, words, values.data(), sizeof values, 0));
    } else {
      assert_ok(gshmem_signal_wait(here->ctx, scene.words, eq, 1, nullptr));
      assert_ok(gshmem_wait_all(here->ctx, GSHMEM_TYPE_INT32, words, 4, nullptr, GSHMEM_CMP_LE,
                                values.data(), 4));
    }
    assert_ok(gshmem_finalize(here->job));
  });
}

void calls_in_different_orders_on_two_teams_are_both_reported(void**) {
  ForkedJob{.n_pes = 2, .settings = soon}.run([] {
    const Scene scene = enter_scene();
    on_threads(2, [&](int thread) {
      if (thread == 0) {
        const gshmem_status_t status =
            here->me == 0 ? gshmem_sync(scene.team) : gshmem_barrier(here->world);
        assert_fails(GSHMEM_ERR_ABORTED, "deadlock", status);
        return;
      }
      await_output(name_of_victim() + " to enter gshmem_sync");
      await_output(" to enter gshmem_barrier");
      assert_ok(gshmem_abort(here->job, "deadlock"));
    });
    assert_fails(GSHMEM_ERR_ABORTED, "deadlock", gshmem_finalize(here->job));
  });
}

// The limit also holds while the job starts, which takes longer on a real GPU.
void the_timeout_is_an_error_on_every_pe(void**) {
  for (const auto& [name, nodes] : {std::pair{"barrier", "aabb"}, {"reduce_on_stream", "aa"}}) {
    const Wait& wait = wait_named(name);
    if (test_needs_gpu() && !wait.on_stream) continue;
    job_for(wait, nodes, test_needs_gpu() ? "GSHMEM_TIMEOUT=20" : "GSHMEM_TIMEOUT=3").run([&] {
      Scene scene = enter_scene(wait.on_stream);
      const std::string text = "s (GSHMEM_TIMEOUT) for " + awaited_by(wait);
      const auto check = [] { return gshmem_check(here->job); };
      assert_fails(GSHMEM_ERR_TIMEOUT, text.c_str(),
                   here->me == victim ? until_failure(check) : wait.call(scene));
      assert_fails(GSHMEM_ERR_TIMEOUT, text.c_str(), gshmem_finalize(here->job));
    });
  }
}

// As under a debugger. The network falls silent, but the victim's kernel keeps its keepalive socket
// up.
void a_stopped_pe_is_reported_but_not_lost(void**) {
  ForkedJob{.n_pes = 2, .settings = soon, .nodes = "ab"}.run([] {
    const Scene scene = enter_scene();
    if (here->me == victim) {
      assert_ok(gshmem_signal(here->ctx, scene.words, 1, GSHMEM_SIGNAL_SET, 0));
      assert_ok(gshmem_quiet(here->ctx));
    } else {
      assert_ok(gshmem_signal_wait(here->ctx, scene.words, eq, 1, nullptr));
      assert_int_equal(kill(notes->victim_pid, SIGSTOP), 0);
      const std::string answer = name_of_victim() + " to answer over the network";
      await_output("after 1 s for " + answer);
      on_threads(2, [&](int thread) {
        if (thread == 0) {
          assert_ok(gshmem_put(here->ctx, scene.words, &never, sizeof never, victim));
          assert_ok(gshmem_quiet(here->ctx));
          return;
        }
        dawdle(1'500'000);
        assert_int_equal(kill(notes->victim_pid, SIGCONT), 0);
      });
    }
    assert_ok(gshmem_finalize(here->job));
  });
}

void a_quiet_names_the_pe_that_does_not_answer(void**) {
  ForkedJob{.n_pes = 2, .settings = soon, .nodes = "ab"}.run([] {
    const Scene scene = enter_scene();
    if (here->me == victim) {
      await_output("after 0.05 s for " + name_of_victim() + " to answer over the network");
    } else {
      assert_ok(gshmem_put(here->ctx, scene.words, &silences_the_link, 8, victim));
      assert_fails(GSHMEM_ERR_PEER_LOST, name_of_victim().c_str(), gshmem_quiet(here->ctx));
    }
  });
}

void die_and_be_named(const Wait& wait, const char* nodes, void (*first)() = nullptr) {
  ForkedJob job = job_for(wait, nodes, nullptr);
  job.deaths[victim] = SIGKILL;
  job.run([&] {
    Scene scene = enter_scene(wait.on_stream);
    if (here->me == victim) {
      if (first != nullptr) first();
      notes->death = Clock::now();
      (void)raise(SIGKILL);
    }
    const std::string name = name_of_victim();
    assert_fails(GSHMEM_ERR_PEER_LOST, name.c_str(), wait.call(scene));
    // A process with a real GPU takes a while to die.
    const bool is_near = nodes[here->me] == nodes[victim] && !test_needs_gpu();
    assert_true(Clock::now() - notes->death.load() < seconds(is_near ? 1 : 10));
    assert_fails(GSHMEM_ERR_PEER_LOST, name.c_str(), gshmem_finalize(here->job));
  });
}

void every_wait_names_the_dead_pe_in_time(void**) {
  for_each_wait([](const Wait& wait, const char* nodes) { die_and_be_named(wait, nodes); });
}

// The child keeps the wire's sockets open, so that only the keepalive socket tells of the death.
void a_pe_alone_on_its_node_is_missed_although_the_network_notices_nothing(void**) {
  static std::array<int, 2> ends;
  assert_int_equal(pipe(ends.data()), 0);
  die_and_be_named(wait_named("wait"), "abcd", [] {
    char none = 0;
    close(ends[1]);
    if (fork() == 0) _exit(static_cast<int>(read(ends[0], &none, 1)));
  });
  for (const int end : ends) close(end);
}

const CMUnitTest gpu_tests[] = {
    cmocka_unit_test(every_stuck_wait_is_reported),
    cmocka_unit_test(the_timeout_is_an_error_on_every_pe),
    cmocka_unit_test(every_wait_names_the_dead_pe_in_time),
};

const CMUnitTest host_tests[] = {
    cmocka_unit_test(a_slow_pe_is_named_once_and_the_job_goes_on),
    cmocka_unit_test(a_wait_for_a_word_names_those_that_do_not_wait),
    cmocka_unit_test(calls_in_different_orders_on_two_teams_are_both_reported),
    cmocka_unit_test(a_stopped_pe_is_reported_but_not_lost),
    cmocka_unit_test(a_quiet_names_the_pe_that_does_not_answer),
    cmocka_unit_test(a_pe_alone_on_its_node_is_missed_although_the_network_notices_nothing),
};

}  // namespace
}  // namespace gshmem::test

int main() {
  namespace test = gshmem::test;
  if (!test::children_have_gpu()) return exit_skipped;
  void* shared =
      mmap(nullptr, sizeof(test::Notes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) return EXIT_FAILURE;
  test::notes = new (shared) test::Notes{};
  const int failed =
      test_needs_gpu() ? 0 : cmocka_run_group_tests(test::host_tests, nullptr, nullptr);
  return failed + cmocka_run_group_tests(test::gpu_tests, nullptr, nullptr);
}
