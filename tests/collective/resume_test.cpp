// The host stops a collective where it would wait for another member, and resumes it later.
#include <thread>

#include "core/job.hpp"

#include "harness/cmocka.h"

namespace gshmem::impl {
namespace {

Job* job = nullptr;

// Member i contributes i + 1 times the index of each element.
class Sum {
 public:
  Sum(Team& team, Operation operation, uint64_t* data, size_t count)
      : team_(team), data_(data), count_(count) {
    const uint64_t me = team.topology().my_pe;
    const uint64_t terms = operation == Operation::reduce ? team.topology().size() : me + 1;
    factor_ = terms * (terms + 1) / 2;
    for (size_t i = 0; i < count; ++i) data[i] = (me + 1) * i;
    pending_ = team.collectives().enqueue(
        {operation, data, data, count, 0, {GSHMEM_TYPE_UINT64, Op::sum}});
  }

  bool resume() { return team_.collectives().test(*pending_); }
  void wait() { team_.collectives().wait(*pending_); }

  void verify() const {
    for (size_t i = 0; i < count_; ++i) assert_int_equal(data_[i], factor_ * i);
  }

 private:
  Team& team_;
  uint64_t* data_;
  size_t count_;
  uint64_t factor_;
  std::shared_ptr<Pending> pending_;
};

// In a header, directly, and in several rounds through the stages.
void for_each_path(void (*test)(Operation, uint64_t* buffer, size_t count)) {
  constexpr size_t most = 50000;
  void* symmetric = nullptr;
  job->heaps().allocate(Operation::malloc, GSHMEM_SPACE_HOST, 2 * most * sizeof(uint64_t), 1,
                        &symmetric);
  std::vector<uint64_t> ordinary(2 * most);
  test(Operation::reduce, ordinary.data(), 3);
  test(Operation::reduce, static_cast<uint64_t*>(symmetric), most);
  test(Operation::reduce, ordinary.data(), most);
  test(Operation::inclusive_scan, ordinary.data(), most);
}

// The others start only once the first PE has come back from its attempts.
void it_stops_while_a_member_is_missing(void** /*state*/) {
  for_each_path([](Operation operation, uint64_t* buffer, size_t count) {
    Team& world = job->teams().world();
    HostCollectives& node = job->teams().node().collectives();
    const bool is_first = world.topology().my_pe == 0;
    if (!is_first) node.agree(Outcome{});
    Sum sum(world, operation, buffer, count);
    if (is_first) {
      for (int i = 0; i < 3; ++i) assert_false(sum.resume());
      node.agree(Outcome{});
    }
    sum.wait();
    sum.verify();
  });
}

// Neighbours take the two teams in opposite orders, so a step that waited would never end.
void two_teams_advance_on_one_thread(void** /*state*/) {
  for_each_path([](Operation operation, uint64_t* buffer, size_t count) {
    std::array teams{&job->teams().world(), &job->teams().node()};
    std::array buffers{buffer, buffer + count};
    const int first = teams[0]->topology().my_pe % 2;
    Sum one(*teams.at(first), operation, buffers.at(first), count);
    Sum other(*teams.at(1 - first), operation, buffers.at(1 - first), count);
    for (bool done = false; !done; std::this_thread::yield()) {
      done = one.resume();
      done = other.resume() && done;
    }
    one.verify();
    other.verify();
  });
}

}  // namespace
}  // namespace gshmem::impl

int main() {
  namespace impl = gshmem::impl;
  const CMUnitTest tests[] = {cmocka_unit_test(impl::it_stops_while_a_member_is_missing),
                              cmocka_unit_test(impl::two_teams_advance_on_one_thread)};
  impl::job = impl::Job::start(GSHMEM_OPTIONS_DEFAULT).release();
  if (cmocka_run_group_tests(tests, nullptr, nullptr) != 0) return 1;
  impl::Job::finalize(impl::job);
}
