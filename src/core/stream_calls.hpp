// The calls that a team enqueues on a stream. The host checks only its own arguments, and PE
// numbers are the team's.
#pragma once

#include "collective/stream_executor.hpp"
#include "core/team.hpp"

namespace gshmem::impl {

// Fails unless the job has GPU or pinned memory.
const GpuTeam& gpu_state_of(const Team& team);

// The address by which kernels reach the buffer. Fails if they cannot.
template <class T>
T* for_kernels(const Router& router, T* buffer, const char* name) {
  check_not_null(buffer, name);
  if (void* address = router.gpu()->for_kernels(buffer)) return static_cast<T*>(address);
  fail(GSHMEM_ERR_ARGUMENT, name, " (", static_cast<const void*>(buffer),
       ") is host memory that kernels cannot touch; use GPU or pinned memory");
}

class StreamCalls {
 public:
  StreamCalls(Team& team, gshmem_stream_t stream);

  void put(void* dest, const void* source, const Shape& shape, int pe);
  void get(void* dest, const void* source, const Shape& shape, int pe);
  void put_signal(void* dest, const void* source, size_t bytes, uint64_t* signal, uint64_t value,
                  gshmem_signal_op_t op, int pe);
  void signal_wait(const uint64_t* signal, gshmem_cmp_t cmp, uint64_t value);
  void quiet();

  void barrier();
  void sync();
  void run(const Request& request);
  void collect(const VariableCollect& request);
  void alltoall(detail::VariableBlocks blocks);

 private:
  [[nodiscard]] const Regions& regions() const { return context_.router().regions(); }
  template <class T>
  T* for_kernels(T* buffer, const char* name) const {
    return impl::for_kernels(context_.router(), buffer, name);
  }
  void run_pairwise(const PairwiseCall& what);
  void start_put(void* dest, const void* source, const Shape& shape, int pe);

  const Topology& topology_;
  const Context& context_;
  StreamExecutor x_;
};

}  // namespace gshmem::impl
