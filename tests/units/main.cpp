#include "units/groups.hpp"

int main() {
  using namespace gshmem::impl;
  return test_affinity() + test_allocator() + test_headroom() + test_topology() == 0 ? 0 : 1;
}
