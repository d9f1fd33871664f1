// Tests of the parts that need no job. Each returns how many of its cases failed.
#pragma once

namespace gshmem::impl {

int test_affinity();
int test_allocator();
int test_headroom();
int test_schedules();
int test_topology();

}  // namespace gshmem::impl
