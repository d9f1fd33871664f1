#include "units/groups.hpp"

int main() {
  using namespace gshmem::impl;
  const int failed =
      test_affinity() + test_allocator() + test_headroom() + test_schedules() + test_topology();
  return failed == 0 ? 0 : 1;
}
