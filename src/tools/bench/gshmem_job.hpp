// A benchmark's Job on gshmem. C++17.
#pragma once

#include <gshmem.h>

#include <stdexcept>
#include <utility>

#include "suite.hpp"

namespace gshmem::bench {

[[noreturn]] __attribute__((cold, noinline)) inline void throw_last_error() {
  throw std::runtime_error(gshmem_last_error());
}

inline void must(gshmem_status_t status) {
  if (status != GSHMEM_OK) throw_last_error();
}

class GshmemJob : public Job {
 public:
  void start() override {
    gshmem_job_t job = nullptr;
    must(gshmem_init(nullptr, &job));
    adopt(job);
  }
  void finish() override { must(gshmem_finalize(std::exchange(job_, nullptr))); }
  void abort(const char* reason) override {
    if (job_ == nullptr) return;
    gshmem_abort(job_, reason);
    gshmem_finalize(std::exchange(job_, nullptr));
  }
  [[nodiscard]] int me() const override { return gshmem_my_pe(job_); }
  [[nodiscard]] int n_pes() const override { return gshmem_n_pes(job_); }
  void barrier() override { must(gshmem_barrier(world_)); }
  uint64_t value_of_first(uint64_t value) override {
    must(gshmem_broadcast(world_, &value, &value, sizeof value, 0));
    return value;
  }

  [[nodiscard]] gshmem_job_t handle() const { return job_; }
  [[nodiscard]] gshmem_ctx_t ctx() const { return ctx_; }
  [[nodiscard]] gshmem_team_t world() const { return world_; }

 protected:
  void adopt(gshmem_job_t job) {
    job_ = job;
    ctx_ = gshmem_default_ctx(job);
    world_ = gshmem_world(job);
  }

 private:
  gshmem_job_t job_ = nullptr;
  gshmem_ctx_t ctx_ = nullptr;
  gshmem_team_t world_ = nullptr;
};

}  // namespace gshmem::bench
