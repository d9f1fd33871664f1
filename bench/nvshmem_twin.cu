// The kernel cases of gshmem-bench on NVSHMEM 3. There are no stream cases: NVSHMEM hands those
// collectives to NCCL, so without it a comparison would be unfair.
#include "device/case_list.hpp"

#include <nvshmem.h>
#include <nvshmemx.h>

namespace gshmem::bench {

// The calls of gshmem::DeviceContext that the kernels make. They only ever set a signal, wait for
// it to reach a value, add, and sum. Their waiting grids have one block, which is always resident,
// so they need no collective launch.
struct NvshmemContext {
  __device__ static void put(Wave, void* dest, const void* source, size_t bytes, int pe) {
    nvshmemx_putmem_warp(dest, source, bytes, pe);
  }
  __device__ static void put(Block, void* dest, const void* source, size_t bytes, int pe) {
    nvshmemx_putmem_block(dest, source, bytes, pe);
  }
  __device__ static void get(Wave, void* dest, const void* source, size_t bytes, int pe) {
    nvshmemx_getmem_warp(dest, source, bytes, pe);
  }
  __device__ static void get(Block, void* dest, const void* source, size_t bytes, int pe) {
    nvshmemx_getmem_block(dest, source, bytes, pe);
  }

  __device__ static void put_signal_nbi(Thread, void* dest, const void* source, size_t bytes,
                                        uint64_t* signal, uint64_t value, Signal /*set*/, int pe) {
    nvshmem_putmem_signal_nbi(dest, source, bytes, signal, value, NVSHMEM_SIGNAL_SET, pe);
  }
  __device__ static void put_signal_nbi(Block, void* dest, const void* source, size_t bytes,
                                        uint64_t* signal, uint64_t value, Signal /*set*/, int pe) {
    nvshmemx_putmem_signal_nbi_block(dest, source, bytes, signal, value, NVSHMEM_SIGNAL_SET, pe);
  }
  template <class Group>
  __device__ static bool wait(Group group, uint64_t* signal, Cmp /*ge*/, uint64_t value) {
    if (group.rank() == 0) nvshmem_signal_wait_until(signal, NVSHMEM_CMP_GE, value);
    group.sync();
    return true;
  }

  __device__ static void p(uint64_t* dest, uint64_t value, int pe) {
    nvshmem_uint64_p(dest, value, pe);
  }
  __device__ static uint64_t g(const uint64_t* source, int pe) {
    return nvshmem_uint64_g(source, pe);
  }
  __device__ static uint64_t atomic(Thread, Atomic /*add*/, uint64_t* word, uint64_t value,
                                    int pe) {
    return nvshmem_ulong_atomic_fetch_add(word, value, pe);
  }
  __device__ static void quiet(Thread) { nvshmem_quiet(); }
  // The put before it has synchronized the block.
  __device__ static void quiet(Block block) {
    if (block.rank() == 0) nvshmem_quiet();
    block.sync();
  }

  __device__ static bool barrier(Block) {
    nvshmemx_barrier_all_block();
    return true;
  }
  template <Op /*sum*/>
  __device__ static bool reduce(Block, float* dest, const float* source, size_t count) {
    nvshmemx_float_sum_reduce_block(NVSHMEM_TEAM_WORLD, dest, source, count);
    return true;
  }
  __device__ static bool collect(Block, float* dest, const float* source, size_t count) {
    nvshmemx_float_fcollect_block(NVSHMEM_TEAM_WORLD, dest, source, count);
    return true;
  }
  __device__ static bool alltoall(Block, float* dest, const float* source, size_t count) {
    nvshmemx_float_alltoall_block(NVSHMEM_TEAM_WORLD, dest, source, count);
    return true;
  }
};

class NvshmemDevice final : public DeviceJob {
 public:
  using Context = NvshmemContext;

  void start() override {
    DeviceJob::start();
    if (me() == 0) succeed(nvshmemx_get_uniqueid(&id_), "making the unique id");
    must(gshmem_broadcast(world(), &id_, &id_, sizeof id_, 0));
    nvshmemx_init_attr_t attributes = NVSHMEMX_INIT_ATTR_INITIALIZER;
    succeed(nvshmemx_set_attr_uniqueid_args(me(), n_pes(), &id_, &attributes), "setting the id");
    succeed(nvshmemx_init_attr(NVSHMEMX_INIT_WITH_UNIQUEID, &attributes), "starting");
  }
  void finish() override {
    nvshmem_finalize();
    DeviceJob::finish();
  }

  void* allocate(size_t bytes) {
    void* block = nvshmem_align(page_bytes, bytes);
    if (block == nullptr) throw std::runtime_error("out of memory: raise NVSHMEM_SYMMETRIC_SIZE");
    return block;
  }
  void release(void* block) { nvshmem_free(block); }
  [[nodiscard]] Context context() const { return {}; }

 private:
  static void succeed(int status, const char* what) {
    if (status != 0) throw std::runtime_error(impl::concat("NVSHMEM: ", what, " gave ", status));
  }

  nvshmemx_uniqueid_t id_ = NVSHMEMX_UNIQUEID_INITIALIZER;
};

}  // namespace gshmem::bench

int main(int argc, char** argv) {
  gshmem::bench::NvshmemDevice library;
  const gshmem::bench::CaseList list(library);
  return run_suite(argc, argv, library, list.cases());
}
