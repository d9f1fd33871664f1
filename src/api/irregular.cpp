// Indexed transfers and accumulates, from the host and on streams.
#include "core/irregular.hpp"

#include "api/entry.hpp"

using namespace gshmem::impl;  // NOLINT(google-build-using-namespace)

namespace {

using net::OpKind;

// When a call takes effect: as the host's calls do, or in a stream's order.
using When = std::variant<Completion, gshmem_stream_t>;

void start(IrregularCall call, const Context& context, int pe, When when) {
  if (const auto* stream = std::get_if<gshmem_stream_t>(&when)) {
    return call.enqueue(context, pe, *stream);
  }
  call.run(context, pe, std::get<Completion>(when));
}

__attribute__((noinline)) gshmem_status_t indexed(const char* call, gshmem_ctx_t ctx, OpKind kind,
                                                  const void* remote, const size_t* indices,
                                                  const void* local, size_t block_bytes,
                                                  size_t count, int pe, When when) {
  return enter(
      call, ctx,
      [=](const Context& self) {
        start(IrregularCall::transfer(kind, remote, indices, local, block_bytes, count), self, pe,
              when);
      },
      transferred(remote, block_bytes * count, pe));
}

__attribute__((noinline)) gshmem_status_t accumulate(const char* call, gshmem_ctx_t ctx,
                                                     OpKind kind, void* dest, const size_t* indices,
                                                     const void* source, net::Layout elements,
                                                     gshmem_type_t type, gshmem_reduce_op_t op,
                                                     int pe, When when) {
  return enter(
      call, ctx,
      [=](const Context& self) {
        start(IrregularCall::accumulate(kind, dest, indices, source, elements, type, op), self, pe,
              when);
      },
      [=](const Context& self) {
        return atomic_traffic(self, dest, elements.block * elements.count * size_of(type), pe);
      });
}

}  // namespace

gshmem_status_t gshmem_put_indexed(gshmem_ctx_t ctx, void* dest, const size_t* indices,
                                   const void* source, size_t block_bytes, size_t count, int pe) {
  return indexed(__func__, ctx, OpKind::put_indexed, dest, indices, source, block_bytes, count, pe,
                 Completion::on_return);
}

gshmem_status_t gshmem_get_indexed(gshmem_ctx_t ctx, void* dest, const void* source,
                                   const size_t* indices, size_t block_bytes, size_t count,
                                   int pe) {
  return indexed(__func__, ctx, OpKind::get_indexed, source, indices, dest, block_bytes, count, pe,
                 Completion::on_return);
}

gshmem_status_t gshmem_put_indexed_nbi(gshmem_ctx_t ctx, void* dest, const size_t* indices,
                                       const void* source, size_t block_bytes, size_t count,
                                       int pe) {
  return indexed(__func__, ctx, OpKind::put_indexed, dest, indices, source, block_bytes, count, pe,
                 Completion::by_quiet);
}

gshmem_status_t gshmem_get_indexed_nbi(gshmem_ctx_t ctx, void* dest, const void* source,
                                       const size_t* indices, size_t block_bytes, size_t count,
                                       int pe) {
  return indexed(__func__, ctx, OpKind::get_indexed, source, indices, dest, block_bytes, count, pe,
                 Completion::by_quiet);
}

gshmem_status_t gshmem_put_indexed_on_stream(gshmem_ctx_t ctx, void* dest, const size_t* indices,
                                             const void* source, size_t block_bytes, size_t count,
                                             int pe, gshmem_stream_t stream) {
  return indexed(__func__, ctx, OpKind::put_indexed, dest, indices, source, block_bytes, count, pe,
                 stream);
}

gshmem_status_t gshmem_get_indexed_on_stream(gshmem_ctx_t ctx, void* dest, const void* source,
                                             const size_t* indices, size_t block_bytes,
                                             size_t count, int pe, gshmem_stream_t stream) {
  return indexed(__func__, ctx, OpKind::get_indexed, source, indices, dest, block_bytes, count, pe,
                 stream);
}

gshmem_status_t gshmem_accumulate(gshmem_ctx_t ctx, void* dest, const void* source, size_t count,
                                  gshmem_type_t type, gshmem_reduce_op_t op, int pe) {
  return accumulate(__func__, ctx, OpKind::accumulate, dest, nullptr, source, {count}, type, op, pe,
                    Completion::on_return);
}

gshmem_status_t gshmem_accumulate_strided(gshmem_ctx_t ctx, void* dest, ptrdiff_t dest_stride,
                                          const void* source, ptrdiff_t source_stride, size_t block,
                                          size_t count, gshmem_type_t type, gshmem_reduce_op_t op,
                                          int pe) {
  return accumulate(__func__, ctx, OpKind::accumulate, dest, nullptr, source,
                    {block, count, dest_stride, source_stride}, type, op, pe,
                    Completion::on_return);
}

gshmem_status_t gshmem_accumulate_indexed(gshmem_ctx_t ctx, void* dest, const size_t* indices,
                                          const void* source, size_t block, size_t count,
                                          gshmem_type_t type, gshmem_reduce_op_t op, int pe) {
  return accumulate(__func__, ctx, OpKind::accumulate_indexed, dest, indices, source,
                    {block, count}, type, op, pe, Completion::on_return);
}

gshmem_status_t gshmem_accumulate_on_stream(gshmem_ctx_t ctx, void* dest, const void* source,
                                            size_t count, gshmem_type_t type, gshmem_reduce_op_t op,
                                            int pe, gshmem_stream_t stream) {
  return accumulate(__func__, ctx, OpKind::accumulate, dest, nullptr, source, {count}, type, op, pe,
                    stream);
}

gshmem_status_t gshmem_accumulate_strided_on_stream(gshmem_ctx_t ctx, void* dest,
                                                    ptrdiff_t dest_stride, const void* source,
                                                    ptrdiff_t source_stride, size_t block,
                                                    size_t count, gshmem_type_t type,
                                                    gshmem_reduce_op_t op, int pe,
                                                    gshmem_stream_t stream) {
  return accumulate(__func__, ctx, OpKind::accumulate, dest, nullptr, source,
                    {block, count, dest_stride, source_stride}, type, op, pe, stream);
}

gshmem_status_t gshmem_accumulate_indexed_on_stream(gshmem_ctx_t ctx, void* dest,
                                                    const size_t* indices, const void* source,
                                                    size_t block, size_t count, gshmem_type_t type,
                                                    gshmem_reduce_op_t op, int pe,
                                                    gshmem_stream_t stream) {
  return accumulate(__func__, ctx, OpKind::accumulate_indexed, dest, indices, source,
                    {block, count}, type, op, pe, stream);
}
