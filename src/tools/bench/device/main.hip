// gshmem-bench-cuda and gshmem-bench-hip: the kernel and stream cases, on gshmem.
#include "device/case_list.hpp"

namespace gshmem::bench {
namespace {

class GshmemDevice final : public DeviceJob {
 public:
  using Context = DeviceContext;

  void start() override {
    DeviceJob::start();
    must(gshmem_gpu_select(handle(), gpu().device()));
  }

  void* allocate(size_t bytes) {
    void* block = nullptr;
    must(gshmem_aligned_alloc(handle(), GSHMEM_SPACE_GPU, page_bytes, bytes, &block));
    return block;
  }
  void release(void* block) { must(gshmem_free(handle(), block)); }
  [[nodiscard]] Context context() const { return device_context(ctx()); }

  void sum_on_stream(float* dest, const float* source, size_t count) {
    must(gshmem_reduce_on_stream(world(), dest, source, count, GSHMEM_TYPE_FLOAT, GSHMEM_OP_SUM,
                                 gpu().stream()));
  }
  void alltoall_on_stream(float* dest, const float* source, size_t count) {
    must(gshmem_alltoall_on_stream(world(), dest, source, count * sizeof *source, gpu().stream()));
  }
};

__global__ void bulk_put_slices(DeviceContext ctx, uint8_t* dest, const uint8_t* source,
                                size_t bytes) {
  constexpr unsigned buffer_bytes = 47 * 1024;  // nearly all that a kernel can declare under CUDA
  alignas(128) __shared__ char buffer[buffer_bytes];
  const Slice mine(bytes);
  ctx.put(BulkBlock(buffer, buffer_bytes), dest + mine.begin, source + mine.begin, mine.bytes, 1);
}

}  // namespace
}  // namespace gshmem::bench

int main(int argc, char** argv) {
  namespace bench = gshmem::bench;
  bench::GshmemDevice library;
  bench::CaseList list(library);
  list.add_stream_calls();
  list.add_transfers("bulk_put", "a put with BulkBlock", bench::bulk_put_slices, 1);
  list.add_registers("bulk_registers_put", "the registers of its kernel", bench::bulk_put_slices);
  return run_suite(argc, argv, library, list.cases());
}
