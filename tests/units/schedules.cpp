// The host's algorithms, on teams of many shapes against a serial model, and their costs at 10,000
// PEs as docs/collectives.md gives them.
#include <sys/mman.h>

#include <fstream>
#include <list>
#include <sstream>
#include <utility>

#include "support/text.hpp"
#include "units/groups.hpp"
#include "units/simulator.hpp"

#include "harness/cmocka.h"

namespace gshmem::impl {
namespace {

using detail::Collective;
using Words = std::vector<uint32_t>;

struct Kind {
  const char* name;
  Collective collective;
  bool is_rooted = false;
};

constexpr std::array kinds{Kind{"broadcast", Collective::broadcast},
                           Kind{"reduce", Collective::reduce},
                           Kind{"reduce to a root", Collective::reduce, true},
                           Kind{"reduce-scatter", Collective::reduce_scatter},
                           Kind{"collect", Collective::collect},
                           Kind{"gather", Collective::collect, true},
                           Kind{"alltoall", Collective::alltoall},
                           Kind{"inclusive scan", Collective::inclusive_scan},
                           Kind{"exclusive scan", Collective::exclusive_scan}};

constexpr auto algorithm_names = Settings::algorithm_names;

HostCall call_of(const Kind& kind, void* dest, const void* source, size_t bytes, int root) {
  HostCall call{{kind.collective, dest, source, detail::single_bytes(bytes), root}};
  call.is_rooted = kind.is_rooted;
  if (call.reduces()) {
    call.fold = fold_for({GSHMEM_TYPE_UINT32, Op::sum});
    call.element_bytes = sizeof(uint32_t);
  }
  return call;
}

// As a host collective runs them.
std::vector<Simulator::Run> runs_of(const HostCall& call, const Plan& plan) {
  const auto staged = [=](Schedule& x) { algorithms::staged(x, call, plan); };
  if (plan.compares) return {{true, staged}};
  return {{true, algorithms::compare}, {false, staged}};
}

// One call by all members, and the serial model of it.
class Trial {
 public:
  Trial(Simulator& simulator, int n_pes, const Kind& kind, Algorithm forced, size_t count,
        std::mt19937& random)
      : sources_(n_pes), dests_(n_pes), count_(count) {
    const int root = static_cast<int>(random() % n_pes);
    call_ = call_of(kind, nullptr, nullptr, count * sizeof(uint32_t), root);
    Plan plan = plan_for(simulator.topology(0), call_, forced);
    // The sizes here are too small for the table to choose several rails.
    const Nodes& nodes = simulator.topology(0).nodes;
    if (nodes.count() > 1 && random() % 2 == 0) {
      plan.rails = 1 + static_cast<int>(random() % nodes.fewest());
      plan.compares = plan.compares && plan.rails == 1;
    }
    in_place_ = !call_.scatters() && random() % 3 == 0;
    name_ = concat(kind.name, " of ", count, " words by ",
                   algorithm_names.at(static_cast<size_t>(plan.algorithm)), " on ", plan.rails,
                   " rails, ", n_pes, " PEs on ", nodes.count(), " nodes");
    for (int pe = 0; pe < n_pes; ++pe) {
      sources_[pe].resize(count * (call_.scatters() ? n_pes : 1));
      std::ranges::generate(sources_[pe], std::ref(random));
      dests_[pe].resize(count * (call_.gathers() ? n_pes : 1));
      HostCall call = call_;
      call.on_gpu = random() % 4 == 0;
      call.dest = dests_[pe].data();
      call.source = sources_[pe].data();
      if (in_place_) {
        uint32_t* place = &dests_[pe][call.gathers() ? pe * count : 0];
        std::ranges::copy(sources_[pe], place);
        call.source = place;
      }
      for (auto& run : runs_of(call, plan)) simulator.add(pe, std::move(run));
    }
  }

  void check() const {
    for (int pe = 0; pe < std::ssize(dests_); ++pe) {
      for (size_t i = 0; i < dests_[pe].size(); ++i) {
        if (dests_[pe][i] == expected(pe, i)) continue;
        fail_msg("%s: word %zu is wrong on PE %d", name_.c_str(), i, pe);
      }
    }
  }

 private:
  [[nodiscard]] uint32_t expected(int pe, size_t i) const {
    if (!call_.gives_result(pe)) {
      const bool is_own = !call_.gathers() || std::cmp_equal(i / count_, pe);
      return in_place_ && is_own ? sources_[pe][i % count_] : 0;
    }
    const size_t word = i % count_ + (call_.scatters() ? pe * count_ : 0);
    if (!call_.reduces()) return sources_[call_.gathers() ? i / count_ : call_.root][word];
    uint32_t sum = 0;
    for (int other = 0; other < call_.contributors(pe, static_cast<int>(dests_.size())); ++other) {
      sum += sources_[other][word];
    }
    return sum;
  }

  std::vector<Words> sources_;
  std::vector<Words> dests_;
  size_t count_;
  HostCall call_{};
  bool in_place_;
  std::string name_;
};

std::vector<Placement> shapes() {
  return {in_blocks(1, 1),    in_blocks(2, 2),  in_blocks(7, 7),
          in_blocks(19, 19),  in_blocks(2, 1),  in_blocks(3, 1),
          in_blocks(8, 1),    in_blocks(13, 1), in_blocks(16, 4),
          in_blocks(17, 3),   in_blocks(11, 6), interleaved(12, 4),
          interleaved(17, 7), uneven(14),       {5, 5, 2, 5, 2, 9, 9, 9, 2, 5}};
}

constexpr size_t small_room = 16 << 10;

// Calls follow each other at once, so one that reuses a stage too early spoils another.
void every_algorithm_matches_the_serial_model(void** /*state*/) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
  for (const Placement& placement : shapes()) {
    const auto n_pes = static_cast<int>(placement.size());
    Simulator simulator(placement, n_pes % 2 == 0 ? 16 : 3, small_room);
    for (size_t forced = 0; forced < algorithm_names.size(); ++forced) {
      std::list<Trial> trials;
      for (const Kind& kind : kinds) {
        const bool is_blocked = kind.collective == Collective::reduce_scatter ||
                                kind.collective == Collective::alltoall ||
                                kind.collective == Collective::collect;
        const size_t most = is_blocked ? 12'000 / n_pes : 12'000;
        for (const size_t count : {1 + random() % 5, 1 + random() % most}) {
          trials.emplace_back(simulator, n_pes, kind, static_cast<Algorithm>(forced), count,
                              random);
        }
      }
      simulator.finish(random);
      for (const Trial& trial : trials) trial.check();
    }
  }
}

void members_that_differ_reach_the_verdict_and_go_on(void** /*state*/) {
  std::mt19937 random(2);  // NOLINT(cert-msc32-c,cert-msc51-cpp): likewise
  Words buffer(1 << 17);
  for (const Placement& placement : shapes()) {
    const auto n_pes = static_cast<int>(placement.size());
    Simulator simulator(placement, 3, small_room);
    std::list<Trial> trials;
    for (int attempt = 0; attempt < 20; ++attempt) {
      for (int pe = 0; pe < n_pes; ++pe) {
        const HostCall call =
            call_of(kinds.at(random() % kinds.size()), buffer.data(), buffer.data(),
                    size_t{4} << random() % 12, static_cast<int>(random() % n_pes));
        const auto forced = static_cast<Algorithm>(random() % 3);
        Simulator::Run run = runs_of(call, plan_for(simulator.topology(pe), call, forced))[0];
        run.is_disputed = true;
        simulator.add(pe, std::move(run));
      }
      trials.emplace_back(simulator, n_pes, kinds.at(attempt % kinds.size()), Algorithm::automatic,
                          50, random);
    }
    simulator.finish(random);
    for (const Trial& trial : trials) trial.check();
  }
}

void a_large_node_groups_by_cache_and_then_by_numa_node(void** /*state*/) {
  std::vector<Locality> localities(32);
  for (int pe = 0; pe < 32; ++pe) localities[pe] = {pe % 8, pe % 2};
  const NodeTree first(localities, 0, 4);
  assert_true(first.children == std::vector({8, 16, 24, 2, 4, 6}));
  assert_true(first.is_top && first.above == std::vector{1});
  assert_true(NodeTree(localities, 13, 4).above == std::vector{5});
  assert_true(NodeTree(localities, 5, 4).above == std::vector{1});
  assert_int_equal(NodeTree(localities, 5, 32).above.size(), 31);
}

// Of the first PE, which leads its node and has a twin.
struct Cost {
  Algorithm algorithm;
  size_t messages = 0;
  size_t bytes = 0;
  size_t longest_round = 0;
};

Cost cost_of(const Placement& placement, const Kind& kind, size_t bytes) {
  const Topology topology = topology_of(0, placement, 16);
  // Addresses that nothing touches.
  const size_t span = size_t{1} << 32;
  void* memory = mmap(nullptr, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  assert_true(memory != MAP_FAILED);
  const size_t mates = topology.nodes.local_size();
  Schedule x(topology, NodeTree(std::vector<Locality>(mates), 0, 16),
             std::vector(mates, static_cast<char*>(memory)), Schedule::room_for(topology));
  const HostCall call = call_of(kind, memory, memory, bytes, 0);
  const Plan plan = plan_for(topology, call, Algorithm::automatic);
  Cost cost{plan.algorithm};
  for (const Simulator::Run& run : runs_of(call, plan)) {
    for (x.rewind(run.compares); x.has_more_rounds();) {
      x.emit_round(run.emit);
      cost.longest_round = std::max(cost.longest_round, x.steps().size());
      for (const Schedule::Step& step : x.steps()) {
        const auto* send = std::get_if<step::Send>(&step);
        if (send == nullptr || topology.nodes.node_of(send->pe) == 0) continue;
        ++cost.messages;
        cost.bytes += send->shape.bytes();
      }
    }
  }
  munmap(memory, span);
  return cost;
}

void a_schedule_does_not_grow_with_the_message(void** /*state*/) {
  for (const Kind& kind : kinds) {
    assert_int_equal(cost_of(in_blocks(6, 2), kind, 256 << 20).longest_round,
                     cost_of(in_blocks(6, 2), kind, 64 << 20).longest_round);
  }
}

void ten_thousand_members_cost_what_the_manual_says(void** /*state*/) {
  std::stringstream manual;
  manual << std::ifstream(SOURCE_DIR "/docs/collectives.md").rdbuf();
  const Placement placement = in_blocks(10'000, 8);
  std::string table;
  for (const auto& [kind, large] : {std::pair{0, 64 << 20},
                                    {1, 64 << 20},
                                    {3, 8 << 10},
                                    {4, 8 << 10},
                                    {6, 8 << 10},
                                    {7, 64 << 20}}) {
    for (const size_t bytes : {8, large}) {
      const Cost cost = cost_of(placement, kinds.at(kind), bytes);
      table += concat("| ", kinds.at(kind).name, " | ", size_text(bytes), " | ",
                      algorithm_names.at(static_cast<size_t>(cost.algorithm)), " | ", cost.messages,
                      " | ", size_text(cost.bytes), " |\n");
    }
  }
  if (manual.str().find(table) == std::string::npos) fail_msg("it lacks\n%s", table.c_str());
}

}  // namespace

int test_schedules() {
  const CMUnitTest schedules[] = {
      cmocka_unit_test(every_algorithm_matches_the_serial_model),
      cmocka_unit_test(members_that_differ_reach_the_verdict_and_go_on),
      cmocka_unit_test(a_large_node_groups_by_cache_and_then_by_numa_node),
      cmocka_unit_test(a_schedule_does_not_grow_with_the_message),
      cmocka_unit_test(ten_thousand_members_cost_what_the_manual_says)};
  return cmocka_run_group_tests(schedules, nullptr, nullptr);
}

}  // namespace gshmem::impl
