#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <list>
#include <span>
#include <thread>

#include "device/support/thread_groups.hpp"
#include "harness/job.hpp"

namespace gshmem::test {

// What the threads of a group share. Its barrier sleeps, and ThreadSanitizer knows it.
class GroupState {
 public:
  explicit GroupState(unsigned size) : gathers_(size), values_{Values(size), Values(size)} {
    assert_int_equal(pthread_barrier_init(&barrier_, nullptr, size), 0);
  }
  GroupState(const GroupState&) = delete;
  GroupState& operator=(const GroupState&) = delete;
  ~GroupState() { pthread_barrier_destroy(&barrier_); }

  void wait() {
    if (gathers_.size() > 1) pthread_barrier_wait(&barrier_);
  }

  // Two arrays are used in turn, so that one barrier is enough.
  std::span<const uint64_t> gather(unsigned rank, uint64_t value) {
    Values& values = values_[gathers_[rank]++ % 2];
    values[rank] = value;
    wait();
    return values;
  }

  unsigned char* shared_memory() { return shared_.data(); }

 private:
  using Values = std::vector<uint64_t>;

  pthread_barrier_t barrier_{};
  std::vector<unsigned> gathers_;
  std::array<Values, 2> values_;
  alignas(16) std::array<unsigned char, shared_bytes_per_group> shared_{};
};

void HostGroup::sync() const { group_->wait(); }

bool HostGroup::all(bool vote) const {
  return std::ranges::all_of(group_->gather(rank_, vote), [](uint64_t one) { return one != 0; });
}

uint64_t HostGroup::first(uint64_t value) const { return group_->gather(rank_, value)[0]; }

namespace {

struct Running {
  std::list<GroupState> groups;
  std::vector<std::jthread> threads;
};

Running& running() {
  static Running kernel;
  return kernel;
}

}  // namespace

void start_threads(const Crew& crew, const Seat& seat, const ThreadBody& body,
                   gshmem_stream_t stream) {
  if (stream != nullptr) assert_ok(gshmem_stream_synchronize(here->job, stream));
  for (Seat own = seat; own.index < seat.groups; ++own.index) {
    GroupState& group = running().groups.emplace_back(crew.size());
    own.shared = group.shared_memory();
    for (unsigned rank = 0; rank < crew.size(); ++rank) {
      running().threads.emplace_back(body, HostGroup(group, rank, crew.size()), own);
    }
  }
  if (stream != nullptr) await_kernel();
}

void await_kernel() {
  running().threads.clear();
  running().groups.clear();
}

void open_backend() {}

const std::vector<Crew>& crews() {
  static const std::vector<Crew> for_few_pes{{"thread", Scope::thread, 1, 1, 1, 100},
                                             {"wave of 32", Scope::wave, 32, 1, 1, 10},
                                             {"wave of 64", Scope::wave, 64, 1, 1, 5},
                                             {"partial wave", Scope::wave, 7, 1, 1, 40},
                                             {"block", Scope::block, 96, 1, 1, 4}};
  static const std::vector<Crew> for_many_pes{{"thread", Scope::thread, 1, 1, 1, 50},
                                              {"partial wave", Scope::wave, 3, 1, 1, 25}};
  return here->n_pes <= 3 ? for_few_pes : for_many_pes;
}

uint32_t* failed_line() {
  static uint32_t line = 0;
  return &line;
}

int seconds_before_a_hang_fails() { return 120; }

void* allocate_local(size_t bytes) {
  void* block = nullptr;
  assert_int_equal(posix_memalign(&block, 256, bytes), 0);
  return block;
}

void release_local(void* block) { std::free(block); }

// The test driver has no graphs.
std::function<void()> capture(gshmem_stream_t /*stream*/, const std::function<void()>& enqueue) {
  return enqueue;
}

void linger(unsigned microseconds) { dawdle(static_cast<int>(microseconds)); }

}  // namespace gshmem::test
