#include "progress/affinity.hpp"

#include <sched.h>

#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "support/text.hpp"
#include "units/groups.hpp"

#include "harness/cmocka.h"

namespace gshmem::impl {
namespace {

using Cpus = std::vector<int>;

Cpus own_cpus() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  Cpus cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

// Of a new thread, once it was bound near devices with these lists, one after the other.
Cpus cpus_near(const std::vector<std::string>& lists) {
  std::string device = std::filesystem::temp_directory_path() / "gshmem-device-XXXXXX";
  assert_non_null(mkdtemp(device.data()));
  Cpus cpus;
  std::thread([&] {
    for (const std::string& list : lists) {
      std::ofstream(device + "/local_cpulist") << list << '\n';
      bind_near(pthread_self(), device);
    }
    cpus = own_cpus();
  }).join();
  std::filesystem::remove_all(device);
  return cpus;
}

void a_thread_moves_to_the_node_of_its_device(void** /*state*/) {
  const Cpus all = own_cpus();
  if (all.size() < 2) skip();
  const std::string first = concat(all[0]);
  assert_true(cpus_near({concat("4000-4003,", all[1])}) == Cpus{all[1]});
  assert_true((cpus_near({concat("0-", all[1])}) == Cpus{all[0], all[1]}));
  assert_true(cpus_near({first, "0-4095"}) == Cpus{all[0]});
  assert_true(cpus_near({first, concat(all[1])}) == Cpus{all[1]});
  assert_true(cpus_near({""}) == all);
}

void a_locality_is_what_all_of_a_threads_processors_share(void** /*state*/) {
  const Cpus all = own_cpus();
  if (all.size() < 2) skip();
  std::string system = std::filesystem::temp_directory_path() / "gshmem-system-XXXXXX";
  assert_non_null(mkdtemp(system.data()));
  const auto locality_with = [&](const std::string& cache, const std::string& node) {
    for (const auto& [file, list] :
         {std::pair{concat("/cpu/cpu", all[0], "/cache/index3/shared_cpu_list"), cache},
          {"/node/online", "0,2"},
          {"/node/node0/cpulist", "8000"},
          {"/node/node2/cpulist", node}}) {
      std::filesystem::create_directories(std::filesystem::path(system + file).parent_path());
      std::ofstream(system + file) << list << '\n';
    }
    const Locality found = own_locality(system);
    return std::pair(found.cache, found.numa_node);
  };
  const std::string one = concat(all[0]);
  assert_true(locality_with(one + "-4095", "0-4095") == std::pair(all[0], 0));
  assert_true(locality_with(one, "0-4095") == std::pair(0, 0));
  assert_true(locality_with(one, one) == std::pair(-1, -1));
  std::filesystem::remove_all(system);
}

}  // namespace

int test_affinity() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(a_thread_moves_to_the_node_of_its_device),
      cmocka_unit_test(a_locality_is_what_all_of_a_threads_processors_share)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}

}  // namespace gshmem::impl
