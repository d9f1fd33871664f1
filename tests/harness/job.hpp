// C++ conveniences on top of job.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <initializer_list>
#include <vector>

#include "harness/job.h"

namespace gshmem::test {

using Bytes = std::vector<unsigned char>;

// Symmetric zeros. Making and dropping them is collective.
template <class T>
class Symmetric {
 public:
  explicit Symmetric(size_t count = 1, gshmem_space_t space = here->space,
                     gshmem_job_t job = here->job)
      : job_(job), count_(count) {
    void* block = nullptr;
    assert_ok(gshmem_calloc(job, space, count, sizeof(T), &block));
    data_ = static_cast<T*>(block);
  }
  Symmetric(const Symmetric&) = delete;
  Symmetric& operator=(const Symmetric&) = delete;
  ~Symmetric() { assert_ok(gshmem_free(job_, data_)); }

  operator T*() const { return data_; }
  [[nodiscard]] T* data() const { return data_; }

  [[nodiscard]] T read(size_t index = 0) const {
    T value{};
    copy_bytes(&value, data_ + index, sizeof value);
    return value;
  }
  void write(T value, size_t index = 0) const { copy_bytes(data_ + index, &value, sizeof value); }
  void assign(const std::vector<T>& values) const {
    assert_int_equal(values.size(), count_);
    copy_bytes(data_, values.data(), count_ * sizeof(T));
  }

 private:
  gshmem_job_t job_;
  size_t count_;
  T* data_ = nullptr;
};

// Another job of this process, which may fail without harm to the test job.
class OtherJob {
 public:
  explicit OtherJob(const gshmem_options_t& options = GSHMEM_OPTIONS_DEFAULT) {
    assert_ok(gshmem_init(&options, &job_));
  }
  OtherJob(const OtherJob&) = delete;
  OtherJob& operator=(const OtherJob&) = delete;
  ~OtherJob() { assert_ok(gshmem_finalize(job_)); }

  operator gshmem_job_t() const { return job_; }

 private:
  gshmem_job_t job_ = nullptr;
};

// Options for a job of this process alone. Its GPU memory is plain GPU memory to the test job.
gshmem_options_t solo_options();

class Stream {
 public:
  Stream() { assert_ok(gshmem_stream_create(here->job, &stream_)); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { assert_ok(gshmem_stream_destroy(here->job, stream_)); }

  operator gshmem_stream_t() const { return stream_; }
  void synchronize() const { assert_ok(gshmem_stream_synchronize(here->job, stream_)); }

 private:
  gshmem_stream_t stream_ = nullptr;
};

class Random {
 public:
  // Equal keys give equal numbers on every PE.
  Random(std::initializer_list<uint64_t> keys) {
    for (const uint64_t key : keys) state_ = random_seed(state_ + key);
  }
  uint64_t next() { return random_next(&state_); }
  size_t below(size_t limit) { return random_below(&state_, limit); }
  bool one_in(size_t chances) { return below(chances) == 0; }
  Bytes bytes(size_t count) {
    Bytes result(count);
    random_bytes(&state_, result.data(), count);
    return result;
  }
  template <class List>
  auto pick(const List& list) {
    return list[below(std::size(list))];
  }

 private:
  uint64_t state_ = 0;
};

// Bytes that `pe` holds in round `round`, which every other PE can work out too.
inline Bytes pattern(int pe, size_t bytes, uint64_t round = 0) {
  return Random{static_cast<uint64_t>(pe), round}.bytes(bytes);
}

// A copy of memory in any space.
inline Bytes read_bytes(const void* source, size_t bytes) {
  Bytes copy(bytes);
  copy_bytes(copy.data(), source, bytes);
  return copy;
}

inline void barrier() { assert_ok(gshmem_barrier(here->world)); }

// TEST_PERCENT, which scales the rounds and the random cases of the tests of kernels and
// collectives.
inline int test_percent() {
  const char* text = std::getenv("TEST_PERCENT");
  return text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : 100;
}

// The host reaches GPU memory in microseconds, not nanoseconds, so loops over it are shorter.
inline int rounds(int on_host) {
  static const bool few = std::getenv("TEST_FEW_ROUNDS") != nullptr;
  return (here->space == GSHMEM_SPACE_HOST && !few ? on_host : on_host / 20) / (few ? 2 : 1);
}

// Collective: the sum of all PEs' values.
uint64_t sum_over_pes(uint64_t value);

// Gives the other PEs time to get ahead, or to fall asleep in a wait. No result depends on it.
void dawdle(int microseconds = 2000);

// A failed assert_ok() or fail_msg() on one of the threads ends the process.
void on_threads(int count, const std::function<void(int thread)>& work);

}  // namespace gshmem::test
