// SPDX-License-Identifier: MIT
// GPU streams without HIP or CUDA headers. Include <gshmem/gshmem.hpp>.
#pragma once

#include <gshmem/host/job.hpp>

namespace gshmem {

/// A new stream on the PE's GPU. The stream calls also take a hipStream_t or a cudaStream_t.
class Stream : public detail::SharedHandle<gshmem_stream_t> {
 public:
  explicit Stream(const Job& job) : SharedHandle(create(job)), job_(job) {}

  operator StreamRef() const noexcept { return handle(); }

  void synchronize() const { check(gshmem_stream_synchronize(job_, handle())); }

 private:
  static SharedHandle create(const Job& job) {
    auto* const stream = detail::result_of<gshmem_stream_t>(gshmem_stream_create, job.handle());
    return SharedHandle(
        stream, {stream, [job](gshmem_stream_t made) { gshmem_stream_destroy(job, made); }});
  }

  gshmem_job_t job_;
};

}  // namespace gshmem
