// Nodes too large to run: the trees of their kernels, and those costs in docs/collectives.md.
#include "collective/topology.hpp"

#include <algorithm>
#include <array>
#include <gshmem/detail/algorithms.hpp>

#include "units/groups.hpp"
#include "units/placements.hpp"

#include "harness/cmocka.h"

namespace gshmem::impl {
namespace {

using detail::Collective;
using detail::Members;

int ceil_log(size_t number, int radix) {
  int log = 0;
  for (size_t power = 1; power < number; power *= radix) ++log;
  return log;
}

int documented_height(const Placement& nodes, int radix) {
  return std::max(1, ceil_log(nodes.size(), radix));
}

void check_tree(const Placement& nodes, int radix) {
  std::vector<Topology> all;
  all.reserve(nodes.size());
  for (int pe = 0; pe < std::ssize(nodes); ++pe) all.push_back(topology_of(pe, nodes, radix));
  for (const Topology& mine : all) {
    assert_int_equal(mine.height, documented_height(nodes, radix));
    for (int level = 0; level < mine.levels(); ++level) {
      const Group& group = mine.groups[level];
      assert_in_range(group.members.size(), 1, radix);
      assert_int_equal(group.members[group.index], mine.my_pe);
      assert_int_equal(level + 1 < mine.levels(), group.index == 0 && level + 1 < mine.height);
      for (const int pe : group.members) {
        assert_true(all[pe].levels() > level && all[pe].groups[level].members == group.members);
      }
    }
  }
  assert_int_equal(std::ranges::count_if(all, &Topology::reaches_top),
                   all[0].groups.back().members.size());
}

void members_agree_on_their_groups(void** /*state*/) {
  for (const int radix : {2, 3, 16}) {
    for (const int n_pes : {1, 2, 16, 17, 257}) check_tree(in_blocks(n_pes, n_pes), radix);
  }
}

constexpr size_t chunk_bytes = 1 << 16;

// An executor that only counts its barriers, and the bytes between this PE and others.
struct Cost : TopologyView {
  using TopologyView::TopologyView;

  static char* stage() {
    static std::array<char, 1 << 20> buffer;
    return buffer.data();
  }
  static size_t stage_bytes() { return chunk_bytes; }
  template <class Body>
  static void for_each_round(size_t rounds, Body body) {
    for (size_t round = 0; round < rounds; ++round) body(round);
  }
  void barrier(int level) { steps += detail::barrier_steps(*this, level); }
  void get(void* /*dest*/, const void* /*source*/, const detail::Shape& shape, int pe) {
    if (pe != my_pe()) bytes += shape.bytes();
  }
  void put(void* dest, const void* source, const detail::Shape& shape, int pe) {
    get(dest, source, shape, pe);
  }
  static void copy(void* /*dest*/, const void* /*source*/, const detail::Shape& /*shape*/) {}
  template <class Reducer>
  void combine(Reducer /*reducer*/, void* dest, const Members& to, const void* source,
               const Members& from, size_t length) {
    for (const Members& side : {to, from}) {
      for (int i = 0; i < side.count; ++i) {
        const int index = side.first + (i * side.stride);
        get(dest, source, {length},
            side.level == detail::whole_team ? index : member(side.level, index));
      }
    }
  }

  size_t steps = 0;
  size_t bytes = 0;
};

Cost staged(const Topology& topology, Collective kind, size_t bytes) {
  Cost cost(topology);
  run_staged(
      cost, detail::AnyReducer{},
      {kind, Cost::stage(), Cost::stage(), detail::single_bytes(bytes), topology.size() / 2});
  return cost;
}

void check_costs(const Placement& nodes, size_t barrier) {
  constexpr size_t radix = 16;
  const size_t n = nodes.size();
  const size_t rounds = ceil_log(n, radix);
  assert_int_equal(2 * documented_height(nodes, radix) - 1, barrier);
  for (const int me : {0, 1, 128, 255}) {
    const Topology topology = topology_of(me, nodes, radix);
    const Cost sync = staged(topology, Collective::reduce, 0);
    // The first PE is on every level. The others sit out the steps above their own.
    assert_in_range(sync.steps, me == 0 ? barrier : 1, barrier);
    const auto check = [&](Collective kind, size_t bytes, size_t barriers, size_t most_bytes) {
      const Cost x = staged(topology, kind, bytes);
      assert_int_equal(x.steps, barriers * sync.steps);
      assert_in_range(x.bytes, 0, most_bytes);
    };
    const size_t m = 3 * chunk_bytes;
    const size_t passes = 2 * topology.levels() + 1;
    const size_t chunks_of_all = detail::divide_up(n * 64, chunk_bytes);
    check(Collective::broadcast, m, 3 * 2, m);
    check(Collective::reduce, m, 3 * 2, passes * m);
    check(Collective::collect, 64, chunks_of_all * 2, (n - 1) * 64);
    check(Collective::reduce_scatter, 64, chunks_of_all * 2, passes * n * 64);
    check(Collective::inclusive_scan, m, 6 * (rounds + 1), rounds * (radix - 1) * m);
    check(Collective::exclusive_scan, m, 6 * (rounds + 2), rounds * (radix - 1) * m + m);
    check(Collective::alltoall, 64, chunks_of_all * 2, (n - 1) * 64);
  }
}

void large_nodes_cost_what_is_documented(void** /*state*/) {
  check_costs(in_blocks(256, 256), 3);
  check_costs(in_blocks(1100, 1100), 5);
}

}  // namespace

int test_topology() {
  const CMUnitTest topology[] = {cmocka_unit_test(members_agree_on_their_groups),
                                 cmocka_unit_test(large_nodes_cost_what_is_documented)};
  return cmocka_run_group_tests(topology, nullptr, nullptr);
}

}  // namespace gshmem::impl
