// What the HIP plugin must get right on AMD's machines alone. The arguments name the cases that
// suit the machine.
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <set>

#include "harness/forked_job.hpp"
#include "harness/own_memory.hpp"

namespace gshmem::test {
namespace {

constexpr size_t gib = size_t{1} << 30;

void pass_a_ring(int* word) {
  assert_ok(gshmem_put(here->ctx, word, &here->me, sizeof *word, here->next));
  barrier();
  check_bytes(word, &here->previous, sizeof *word, "the word", __FILE__, __LINE__);
}

bool warns_of_idle_gpus(const char* settings) {
  const std::string output = ForkedJob{.n_pes = 2, .settings = settings}.run([] {
    pass_a_ring(Symmetric<int>(1, GSHMEM_SPACE_GPU));
    finish_test_job();
  });
  return output.find("sit idle") != std::string::npos;
}

// For GPUs that have no unique id, or share one.
void gpus_are_told_apart(void** /*state*/) {
  assert_true(warns_of_idle_gpus("gpu=0"));
  assert_false(warns_of_idle_gpus("gpu=local-rank"));
}

// For HSA_ENABLE_IPC_MODE_LEGACY=1, and a driver without that mode.
void a_failed_export_names_the_ipc_mode(void** /*state*/) {
  ForkedJob{.n_pes = 1}.run([] {
    const OwnMemory memory(4096);
    gshmem_ipc_handle_t handle{};
    assert_fails(GSHMEM_ERR_GPU, "HSA_ENABLE_IPC_MODE_LEGACY is 1",
                 gshmem_ipc_export(memory.data(), 8, &handle));
  });
}

// For an MI250X and a plugin that has no code for it.
void a_missing_architecture_is_named(void** /*state*/) {
  ForkedJob{.n_pes = 1}.run([] {
    void* block = nullptr;
    const gshmem_status_t status = gshmem_malloc(here->job, GSHMEM_SPACE_GPU, 1, &block);
    for (const char* part : {"gfx90a", "GSHMEM_HIP_ARCHITECTURES"}) {
      assert_fails(GSHMEM_ERR_UNSUPPORTED, part, status);
    }
  });
}

// A block far larger than the heap so far, whose end a peer can reach.
void allocate_much_after(size_t first_request) {
  ForkedJob{.n_pes = 2}.run([&] {
    void* block = nullptr;
    assert_ok(gshmem_malloc(here->job, GSHMEM_SPACE_GPU, first_request, &block));
    assert_ok(gshmem_malloc(here->job, GSHMEM_SPACE_GPU, 6 * gib, &block));
    pass_a_ring(reinterpret_cast<int*>(static_cast<char*>(block) + 6 * gib) - 1);
    finish_test_job();
  });
}

void the_heap_grows(void** /*state*/) { allocate_much_after(1); }
void a_fixed_heap_follows_the_first_request(void** /*state*/) { allocate_much_after(3 * gib); }

// Each buffer of the mock is a file, which stays open while anything refers to it.
size_t open_files() {
  std::set<std::pair<dev_t, ino_t>> files;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    struct stat file{};
    if (stat(entry.path().c_str(), &file) == 0) files.emplace(file.st_dev, file.st_ino);
  }
  return files.size();
}

// For ROCm 7.2 with IPC by dma-buf, which never frees what it has shared.
void teams_leave_no_memory_behind(void** /*state*/) {
  ForkedJob{.n_pes = 2}.run([] {
    pass_a_ring(Symmetric<int>(1, GSHMEM_SPACE_GPU));
    const auto files_after_teams = [](int count) {
      for (int i = 0; i < count; ++i) {
        gshmem_team_t team = nullptr;
        assert_ok(gshmem_team_split(here->world, 0, 0, &team));
        assert_ok(gshmem_sync_on_stream(team, nullptr));
        assert_ok(gshmem_stream_synchronize(here->job, nullptr));
        assert_ok(gshmem_team_destroy(team));
      }
      return open_files();
    };
    const size_t at_first = files_after_teams(2);
    assert_int_equal(files_after_teams(5), at_first);
    finish_test_job();
  });
}

// Without a network, nothing can stand in for the link.
void expect_refusal_of_peers(const char* cause) {
  ForkedJob{.n_pes = 2, .settings = "GSHMEM_NETWORK=absent"}.run([&] {
    void* block = nullptr;
    assert_fails(GSHMEM_ERR_GPU, cause, gshmem_malloc(here->job, GSHMEM_SPACE_GPU, 1, &block));
    finish_test_job();
  });
}

void a_link_without_atomics_is_named(void** /*state*/) { expect_refusal_of_peers("no atomics"); }
void missing_peer_access_is_named(void** /*state*/) { expect_refusal_of_peers("peer access"); }

// For a PCIe card, which grants coarse-grained memory when it is asked for fine-grained memory.
void a_coarse_grant_is_noticed(void** /*state*/) {
  ForkedJob{.n_pes = 1}.run([] {
    const OwnMemory memory(4096);
    gshmem_window_t window = nullptr;
    assert_ok(gshmem_window_create(here->job, memory.data(), 4096, &window));
    auto* signal = reinterpret_cast<uint64_t*>(memory.data());
    assert_fails(GSHMEM_ERR_UNSUPPORTED, "coarse-grained",
                 gshmem_signal_wait_on_stream(here->ctx, signal, GSHMEM_CMP_EQ, 1, nullptr));
  });
}

const CMUnitTest tests[] = {
    cmocka_unit_test(gpus_are_told_apart),
    cmocka_unit_test(a_failed_export_names_the_ipc_mode),
    cmocka_unit_test(a_missing_architecture_is_named),
    cmocka_unit_test(the_heap_grows),
    cmocka_unit_test(a_fixed_heap_follows_the_first_request),
    cmocka_unit_test(teams_leave_no_memory_behind),
    cmocka_unit_test(a_link_without_atomics_is_named),
    cmocka_unit_test(missing_peer_access_is_named),
    cmocka_unit_test(a_coarse_grant_is_noticed),
};

}  // namespace
}  // namespace gshmem::test

int main(int count, char** arguments) {
  std::vector<CMUnitTest> chosen;
  for (const CMUnitTest& test : gshmem::test::tests) {
    for (int i = 1; i < count; ++i) {
      if (std::strcmp(arguments[i], test.name) == 0) chosen.push_back(test);
    }
  }
  if (chosen.empty() || std::ssize(chosen) != count - 1) return EXIT_FAILURE;
  return _cmocka_run_group_tests("plugin", chosen.data(), chosen.size(), nullptr, nullptr);
}
