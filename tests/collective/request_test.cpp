// The collectives with one root, and the non-blocking ones, through the C and the C++ calls.
#include <atomic>
#include <cfenv>
#include <deque>
#include <gshmem/gshmem.hpp>
#include <thread>

#include "harness/job.hpp"

namespace gshmem::test {
namespace {

using Words = std::vector<uint64_t>;

enum class Kind : uint8_t {
  broadcast,
  collect,
  gather,
  alltoall,
  reduce,
  reduce_to_root,
  reduce_scatter,
  inclusive_scan,
  exclusive_scan,
  barrier,
  sync
};
constexpr int n_kinds = 11;

// Symmetric memory in the space under test.
class Arena {
 public:
  uint64_t* take(size_t count) {
    assert_true(used_ + count <= capacity);
    return memory_ + std::exchange(used_, used_ + count);
  }

 private:
  static constexpr size_t capacity = size_t{1} << 21;
  Symmetric<uint64_t> memory_{capacity};
  size_t used_ = 0;
};

// One collective with its own buffers, which are from an arena or else ordinary memory.
class Call {
 public:
  Call(Team team, Kind kind, size_t count, uint64_t key, Arena* arena = nullptr)
      : team_(std::move(team)),
        me_(team_.my_pe()),
        n_(team_.n_pes()),
        kind_(kind),
        count_(count),
        key_(key),
        root_(static_cast<int>(key % n_)),
        plain_(2 * n_ * count),
        source_(arena != nullptr ? arena->take(plain_.size()) : plain_.data()),
        dest_(source_ + n_ * count) {
    Words words(plain_.size(), untouched);
    for (size_t i = 0; i < n_ * count; ++i) words[i] = input(me_, i);
    copy_bytes(source_, words.data(), 8 * words.size());
  }

  void start() { request_ = start_kind(); }
  [[nodiscard]] bool test() { return request_.test(); }
  void finish() {
    request_.wait();
    check_result();
  }

  void run_rooted() const {
    if (kind_ == Kind::gather) team_.gather(rooted_dest(), source_, count_, root_);
    if (kind_ != Kind::gather) team_.reduce_to_root(rooted_dest(), source_, count_, Op::sum, root_);
    check_result();
  }

 private:
  static constexpr uint64_t untouched = 77;

  [[nodiscard]] uint64_t input(size_t pe, size_t i) const {
    return (key_ << 32 | i) * (2 * pe + 3);
  }
  [[nodiscard]] uint64_t sum(int pes, size_t i) const {
    uint64_t total = 0;
    for (int pe = 0; pe < pes; ++pe) total += input(pe, i);
    return total;
  }
  [[nodiscard]] uint64_t* rooted_dest() const {
    return me_ == root_ || (me_ + key_) % 2 == 0 ? dest_ : nullptr;
  }

  [[nodiscard]] Request start_kind() const {
    switch (kind_) {
      case Kind::broadcast: return team_.broadcast_nb(dest_, source_, count_, root_);
      case Kind::collect: return team_.collect_nb(dest_, source_, count_);
      case Kind::gather: return team_.gather_nb(rooted_dest(), source_, count_, root_);
      case Kind::alltoall: return team_.alltoall_nb(dest_, source_, count_);
      case Kind::reduce: return team_.reduce_nb(dest_, source_, count_, Op::sum);
      case Kind::reduce_to_root:
        return team_.reduce_to_root_nb(rooted_dest(), source_, count_, Op::sum, root_);
      case Kind::reduce_scatter: return team_.reduce_scatter_nb(dest_, source_, count_, Op::sum);
      case Kind::inclusive_scan: return team_.inclusive_scan_nb(dest_, source_, count_, Op::sum);
      case Kind::exclusive_scan: return team_.exclusive_scan_nb(dest_, source_, count_, Op::sum);
      case Kind::barrier: return team_.barrier_nb();
      default: return team_.sync_nb();
    }
  }

  [[nodiscard]] uint64_t result(size_t i) const {
    const bool is_rooted = kind_ == Kind::gather || kind_ == Kind::reduce_to_root;
    if (is_rooted && me_ != root_) return untouched;
    if (kind_ == Kind::collect || kind_ == Kind::gather) return input(i / count_, i % count_);
    if (kind_ == Kind::alltoall) return input(i / count_, me_ * count_ + i % count_);
    if (i >= count_) return untouched;
    switch (kind_) {
      case Kind::broadcast: return input(root_, i);
      case Kind::reduce:
      case Kind::reduce_to_root: return sum(n_, i);
      case Kind::reduce_scatter: return sum(n_, me_ * count_ + i);
      case Kind::inclusive_scan: return sum(me_ + 1, i);
      case Kind::exclusive_scan: return sum(me_, i);
      default: return untouched;
    }
  }

  void check_result() const {
    Words expected(n_ * count_);
    for (size_t i = 0; i < expected.size(); ++i) expected[i] = result(i);
    assert_bytes(dest_, expected.data(), 8 * expected.size());
  }

  Team team_;
  int me_;
  int n_;
  Kind kind_;
  size_t count_;
  uint64_t key_;
  int root_;
  Words plain_;
  uint64_t* source_;
  uint64_t* dest_;
  Request request_;
};

Team world() { return Team(here->world); }

void every_member_can_be_the_root(void** /*state*/) {
  for (const Kind kind : {Kind::gather, Kind::reduce_to_root}) {
    for (const size_t count : {0, 1, 301, 20001}) {
      Arena arena;
      for (int root = 0; root < here->n_pes; ++root) {
        Call(world(), kind, count, root).run_rooted();
        Call(world(), kind, count, root, &arena).run_rooted();
      }
    }
  }
}

void rooted_calls_work_in_place(void** /*state*/) {
  const int root = here->n_pes - 1;
  int total = here->me + 1;
  world().reduce_to_root(&total, &total, 1, Op::sum, root);
  assert_int_equal(total, here->me == root ? here->n_pes * (here->n_pes + 1) / 2 : here->me + 1);
  std::vector<int> all(here->n_pes, -1);
  all[here->me] = here->me;
  world().gather(all.data(), &all[here->me], 1, root);
  for (int pe = 0; pe < here->n_pes; ++pe) {
    assert_int_equal(all[pe], here->me == root || pe == here->me ? pe : -1);
  }
}

// Each PE ends them in an order of its own, some by tests.
void many_on_several_teams_end_in_any_order(void** /*state*/) {
  const Team teams[] = {world(), world().split(here->me % 2), world().split(0, -here->me)};
  Arena arena;
  std::deque<Call> calls;
  uint64_t key = 0;
  for (const size_t count : {1, 301, 9001}) {
    for (int kind = 0; kind < n_kinds; ++kind, ++key) {
      const Team& team = teams[key % 3];
      const bool is_symmetric = key % 2 == 0 && key % 3 != 1;  // the halves differ in size
      calls.emplace_back(team, Kind(kind), count, key, is_symmetric ? &arena : nullptr).start();
    }
    assert_int_equal(sum_over_pes(1), here->n_pes);
  }
  Random random{static_cast<uint64_t>(here->me)};
  std::deque<Call*> left;
  for (Call& call : calls) left.push_back(&call);
  for (; !left.empty(); left.pop_back()) {
    std::swap(left.back(), left[random.below(left.size())]);
    if (random.one_in(2)) {
      while (!left.back()->test()) std::this_thread::yield();
    }
    left.back()->finish();
  }
}

// The others start only once PE 0 has, and PE 0 makes no call until they have their results.
void they_advance_while_a_pe_makes_no_call(void** /*state*/) {
  const Context ctx(here->ctx);
  const Symmetric<uint64_t> flag(1, GSHMEM_SPACE_HOST);
  Arena arena;
  std::deque<Call> calls;
  calls.emplace_back(world(), Kind::reduce, 50001, 1);
  calls.emplace_back(world(), Kind::alltoall, 3, 2);
  calls.emplace_back(world(), Kind::reduce, 50001, 3, &arena);
  calls.emplace_back(world(), Kind::sync, 0, 4);
  if (here->me != 0) ctx.signal_wait(flag, Cmp::eq, 1);
  for (Call& call : calls) call.start();
  if (here->me == 0) {
    assert_true(here->n_pes == 1 || !calls.back().test());
    for (int pe = 1; pe < here->n_pes; ++pe) ctx.signal(flag, 1, Signal::set, pe);
    while (std::atomic_ref(*flag.data()).load() != here->n_pes - uint64_t{1}) dawdle(200);
  }
  for (Call& call : calls) call.finish();
  if (here->me != 0) ctx.signal(flag, 1, Signal::add, 0);
}

void a_barrier_completes_earlier_puts(void** /*state*/) {
  const Symmetric<int> box;
  const int mine = here->me + 1;
  assert_ok(gshmem_put_nbi(here->ctx, box, &mine, sizeof mine, here->next));
  world().barrier_nb().wait();
  assert_int_equal(box.read(), here->previous + 1);
}

void another_thread_may_wait(void** /*state*/) {
  std::deque<Call> calls;
  for (int i = 0; i < 3; ++i) calls.emplace_back(world(), Kind::collect, 5001, i).start();
  on_threads(4, [&](int thread) {
    if (thread < 3) return calls[thread].finish();
    assert_int_equal(sum_over_pes(1), here->n_pes);
  });
}

// The requests around a bad one are not disturbed.
void all_fail(gshmem_status_t status, const char* text,
              const std::function<gshmem_status_t(bool odd, gshmem_request_t*)>& start) {
  for (const int odd_pe : {0, here->n_pes - 1}) {
    Call before(world(), Kind::reduce, 3001, 1);
    Call after(world(), Kind::collect, 3, 2);
    gshmem_request_t request = nullptr;
    before.start();
    assert_ok(start(here->me == odd_pe, &request));
    after.start();
    after.finish();
    int ended = 0;
    assert_fails(
        status, text,
        odd_pe == 0 ? gshmem_request_wait(&request) : gshmem_request_test(&request, &ended));
    assert_int_equal(ended, odd_pe != 0);
    assert_null(request);
    before.finish();
  }
}

void errors_come_from_the_end_of_a_request(void** /*state*/) {
  if (here->n_pes == 1) return not_applicable();
  gshmem_team_t team = here->world;
  Words words(2 * size_t{40000});
  uint64_t* to = words.data();
  const uint64_t* from = to + 40000;
  constexpr gshmem_type_t type = GSHMEM_TYPE_UINT64;
  all_fail(GSHMEM_ERR_ARGUMENT, "in gshmem_collect_nb", [&](bool odd, gshmem_request_t* request) {
    return gshmem_collect_nb(team, odd ? nullptr : to, from, 8, request);
  });
  all_fail(GSHMEM_ERR_ARGUMENT, "dest is NULL", [&](bool /*odd*/, gshmem_request_t* request) {
    return gshmem_gather_nb(team, nullptr, from, 8, 1, request);
  });
  all_fail(GSHMEM_ERR_ARGUMENT, "no type", [&](bool odd, gshmem_request_t* request) {
    return gshmem_reduce_nb(team, to, from, 1, odd ? gshmem_type_t{99} : type, GSHMEM_OP_SUM,
                            request);
  });
  all_fail(GSHMEM_ERR_MISMATCH, "40000", [&](bool odd, gshmem_request_t* request) {
    return gshmem_reduce_nb(team, to, from, odd ? 40000 : 1, type, GSHMEM_OP_SUM, request);
  });
  all_fail(GSHMEM_ERR_MISMATCH, "the root", [&](bool odd, gshmem_request_t* request) {
    return gshmem_reduce_to_root_nb(team, to, from, 1, type, GSHMEM_OP_SUM, int{odd}, request);
  });
  all_fail(GSHMEM_ERR_MISMATCH, "gshmem_gather", [&](bool odd, gshmem_request_t* request) {
    return odd ? gshmem_sync_nb(team, request) : gshmem_gather_nb(team, to, from, 8, 0, request);
  });
}

void a_missing_request_fails_on_all(void** /*state*/) {
  gshmem_request_t request = nullptr;
  if (here->me == 0) {
    assert_fails(GSHMEM_ERR_ARGUMENT, "request is NULL", gshmem_sync_nb(here->world, nullptr));
  } else {
    assert_ok(gshmem_sync_nb(here->world, &request));
    assert_fails(GSHMEM_ERR_ARGUMENT, "request is NULL", gshmem_request_wait(&request));
  }
}

void stale_requests_are_refused(void** /*state*/) {
  gshmem_request_t request = nullptr;
  int ended = 0;
  assert_ok(gshmem_request_wait(&request));
  assert_ok(gshmem_request_test(&request, &ended));
  assert_int_equal(ended, 1);
  assert_fails(GSHMEM_ERR_ARGUMENT, "request is NULL", gshmem_request_wait(nullptr));

  assert_ok(gshmem_sync_nb(here->world, &request));
  gshmem_request_t copy = request;
  assert_fails(GSHMEM_ERR_ARGUMENT, "ended is NULL", gshmem_request_test(&request, nullptr));
  assert_ok(gshmem_request_wait(&request));
  assert_ok(gshmem_sync_nb(here->world, &request));  // it takes the same slot
  assert_fails(GSHMEM_ERR_ARGUMENT, "has ended already", gshmem_request_wait(&copy));
  assert_ok(gshmem_request_wait(&request));
  assert_fails(GSHMEM_ERR_ARGUMENT, "the team is NULL", gshmem_sync_nb(nullptr, &request));
}

// Only the even PEs wait. The others' part must run all the same.
void leave_a_request(gshmem_team_t team, const std::function<void()>& end_team) {
  Words words(30000, 1);
  gshmem_request_t request = nullptr;
  assert_ok(gshmem_reduce_nb(team, words.data(), words.data(), words.size(), GSHMEM_TYPE_UINT64,
                             GSHMEM_OP_SUM, &request));
  if (here->me % 2 == 0) {
    assert_ok(gshmem_request_wait(&request));
    assert_true(words == Words(words.size(), here->n_pes));
    assert_ok(gshmem_sync_nb(team, &request));
  } else {
    gshmem_request_t another = nullptr;
    assert_ok(gshmem_sync_nb(team, &another));
  }
  end_team();
  assert_fails(GSHMEM_ERR_ARGUMENT, "its team was destroyed", gshmem_request_wait(&request));
}

void the_end_of_a_team_or_a_job_releases_requests(void** /*state*/) {
  gshmem_team_t team = nullptr;
  assert_ok(gshmem_team_split(here->world, 0, 0, &team));
  leave_a_request(team, [&] { assert_ok(gshmem_team_destroy(team)); });
  for (const bool is_world : {true, false}) {
    gshmem_job_t job = nullptr;
    assert_ok(gshmem_init(nullptr, &job));
    team = gshmem_world(job);
    if (!is_world) assert_ok(gshmem_team_split(team, 0, 0, &team));
    leave_a_request(team, [&] { assert_ok(gshmem_finalize(job)); });
  }
}

void finalize_does_not_wait_for_a_request_that_others_never_start(void** /*state*/) {
  gshmem_job_t job = nullptr;
  gshmem_team_t team = nullptr;
  gshmem_request_t request = nullptr;
  assert_ok(gshmem_init(nullptr, &job));
  assert_ok(gshmem_team_split(gshmem_world(job), 0, 0, &team));
  if (here->me == 0) assert_ok(gshmem_sync_nb(team, &request));
  assert_ok(gshmem_finalize(job));
}

void finalize_ends_with_transfers_in_flight(void** /*state*/) {
  constexpr size_t block = 1 << 20;
  const std::vector<char> source(block * here->n_pes);
  for (const int delay : {0, 2000, 8000}) {
    gshmem_job_t job = nullptr;
    gshmem_team_t team = nullptr;
    void* dest = nullptr;
    assert_ok(gshmem_init(nullptr, &job));
    assert_ok(gshmem_team_split(gshmem_world(job), 0, 0, &team));
    assert_ok(gshmem_malloc(job, GSHMEM_SPACE_HOST, source.size(), &dest));
    for (int i = 0; i < 30; ++i) {
      gshmem_request_t request = nullptr;
      assert_ok(gshmem_alltoall_nb(team, dest, source.data(), block, &request));
    }
    dawdle(delay);
    assert_ok(gshmem_finalize(job));
  }
}

// PE 0 makes no call, so its progress thread does the sum.
void a_sum_rounds_as_its_caller_does(void** /*state*/) {
  const Context ctx(here->ctx);
  const Symmetric<uint64_t> flag(1, GSHMEM_SPACE_HOST);
  world().sync_nb().wait();
  std::fesetround(FE_UPWARD);
  double sum = here->me == 0 ? 1 : 1e-30;
  if (here->me != 0) ctx.signal_wait(flag, Cmp::eq, 1);
  Request request = world().reduce_nb(&sum, &sum, 1, Op::sum);
  Request after = world().sync_nb();
  if (here->me == 0) {
    for (int pe = 1; pe < here->n_pes; ++pe) ctx.signal(flag, 1, Signal::set, pe);
    while (std::atomic_ref(*flag.data()).load() != here->n_pes - uint64_t{1}) dawdle(200);
  }
  after.wait();
  request.wait();
  std::fesetround(FE_TONEAREST);
  if (here->me != 0) ctx.signal(flag, 1, Signal::add, 0);
  assert_int_equal(sum > 1, here->n_pes > 1);
}

void a_destructor_waits(void** /*state*/) {
  int total = 1;
  (void)world().reduce_nb(&total, &total, 1, Op::sum);
  assert_int_equal(total, here->n_pes);
}

// The last PE never starts the collective, and PE 0 throws.
void an_exception_and_a_failed_job_end_requests(void** /*state*/) {
  if (here->n_pes == 1) return not_applicable();
  const Job job;
  gshmem_request_t request = nullptr;
  const bool is_between = here->me != 0 && here->me != here->n_pes - 1;
  if (is_between) assert_ok(gshmem_sync_nb(job.world(), &request));
  barrier();
  if (here->me == 0) {
    try {
      Request left = job.world().sync_nb();
      assert_false(left.test());
      throw std::runtime_error("unwinding");
    } catch (const std::runtime_error&) {
      assert_fails(GSHMEM_ERR_ABORTED, "an exception", gshmem_sync_nb(job.world(), &request));
    }
  } else if (is_between) {
    assert_fails(GSHMEM_ERR_ABORTED, "an exception", gshmem_request_wait(&request));
  }
  assert_null(request);
  barrier();
}

}  // namespace
}  // namespace gshmem::test

int main() {
  using namespace gshmem::test;  // NOLINT(google-build-using-namespace)
  const CMUnitTest in_each_space[] = {cmocka_unit_test(every_member_can_be_the_root),
                                      cmocka_unit_test(many_on_several_teams_end_in_any_order),
                                      cmocka_unit_test(they_advance_while_a_pe_makes_no_call),
                                      cmocka_unit_test(a_barrier_completes_earlier_puts)};
  const CMUnitTest on_host[] = {
      cmocka_unit_test(rooted_calls_work_in_place),
      cmocka_unit_test(another_thread_may_wait),
      cmocka_unit_test(errors_come_from_the_end_of_a_request),
      cmocka_unit_test(a_missing_request_fails_on_all),
      cmocka_unit_test(stale_requests_are_refused),
      cmocka_unit_test(the_end_of_a_team_or_a_job_releases_requests),
      cmocka_unit_test(finalize_does_not_wait_for_a_request_that_others_never_start),
      cmocka_unit_test(finalize_ends_with_transfers_in_flight),
      cmocka_unit_test(a_sum_rounds_as_its_caller_does),
      cmocka_unit_test(a_destructor_waits),
      cmocka_unit_test(an_exception_and_a_failed_job_end_requests)};
  start_test_job(nullptr);
  run_job_tests(on_host);
  run_job_tests_in_each_space(in_each_space);
  return finish_test_job();
}
