#include "core/stream_calls.hpp"

namespace gshmem::impl {

const GpuTeam& gpu_state_of(const Team& team) {
  if (team.gpu() == nullptr) {
    fail(GSHMEM_ERR_ARGUMENT, "the job has no GPU or pinned memory yet: allocate some first");
  }
  return *team.gpu();
}

StreamCalls::StreamCalls(Team& team, gshmem_stream_t stream)
    : topology_(team.topology()),
      context_(team.context()),
      x_(topology_, gpu_state_of(team), stream) {
  context_.health().check();
}

void StreamCalls::put(void* dest, const void* source, const Shape& shape, int pe) {
  start_put(dest, source, shape, pe);
  x_.flush();
}

void StreamCalls::get(void* dest, const void* source, const Shape& shape, int pe) {
  const int target = context_.job_pe(pe);
  if (shape.bytes() == 0) return;
  (void)context_.locate(source, shape, shape.source_stride, target, "source");
  check_for_kernels(source, "source");
  check_for_kernels(dest, "dest");
  x_.get(dest, source, shape, pe);
  x_.flush();
}

void StreamCalls::put_signal(void* dest, const void* source, size_t bytes, uint64_t* signal,
                             uint64_t value, gshmem_signal_op_t op, int pe) {
  check_enum(op, GSHMEM_SIGNAL_ADD, "signal operation");
  (void)context_.locate_words(signal, sizeof *signal, 1, context_.job_pe(pe), "signal");
  check_for_kernels(signal, "signal");
  start_put(dest, source, {bytes}, pe);
  x_.append(Signalling{signal, value, static_cast<Signal>(op), pe});
  x_.flush();
}

void StreamCalls::signal_wait(const uint64_t* signal, gshmem_cmp_t cmp, uint64_t value) {
  check_enum(cmp, GSHMEM_CMP_LE, "comparison");
  (void)context_.locate_words(signal, sizeof *signal, 1, Regions::here, "signal");
  check_for_kernels(signal, "signal");
  x_.append(SignalWait{signal, value, static_cast<Cmp>(cmp)});
  x_.flush();
}

void StreamCalls::quiet() {
  x_.append(Step{});
  x_.flush();
}

void StreamCalls::sync() {
  detail::sync_team(x_);
  x_.flush();
}

// It takes the same way as a kernel would, so that members may mix the two.
void StreamCalls::run(const Request& request) {
  const detail::Call call = request.check(topology_, regions());
  if (!suits_kernels(request.reducer.type)) {
    fail(GSHMEM_ERR_ARGUMENT, "GPUs lack the type ", name_of(request.reducer.type));
  }
  if (call.shape.bytes() == 0) return;
  check_for_kernels(call.dest, "dest");
  check_for_kernels(call.source, "source");
  if (detail::fits_packets(x_.handle(), call))
    return x_.launch(SmallCollective{request.reducer, call});
  const auto is_plain = [&](const void* buffer) {
    const auto location = regions().find(buffer);
    return location && location->region->is_plain();
  };
  if (detail::takes_direct_way(call, x_.handle().flat != 0, is_plain)) {
    detail::run_direct(x_, request.reducer, call);
  } else {
    detail::run_staged(x_, request.reducer, call);
  }
  x_.flush();
}

void StreamCalls::collect(const VariableCollect& request) {
  if (request.capacity != 0) check_symmetric(request.dest, request.capacity, "dest");
  check_buffer(regions(), request.source, request.bytes, "source");
  if (request.bytes != 0) check_for_kernels(request.source, "source");
  if (request.total != nullptr) check_for_kernels(request.total, "total");
  // Every member gets every block, so the shortest part of a window is the limit for all.
  size_t capacity = request.capacity;
  if (const auto dest = regions().find(request.dest); dest && dest->region->is_window()) {
    for (const int pe : topology_.job_pes) capacity = std::min(capacity, dest->room_on(pe));
  }
  x_.launch(PlaceBlock{request.bytes, request.total});
  x_.launch(
      PutBlock{request.dest, capacity, request.source, request.bytes, x_.handle().remote != 0});
  sync();
}

void StreamCalls::alltoall(const detail::VariableBlocks& blocks) {
  const size_t array_bytes = topology_.size() * sizeof(size_t);
  check_for_kernels(blocks.dest, "dest");
  check_for_kernels(blocks.dest_offsets, "dest_offsets");
  check_for_kernels(blocks.dest_counts, "dest_bytes");
  // A PE that sends nothing may have no part in the window.
  if (!regions().find(blocks.source)) check_symmetric(blocks.source, 1, "source");
  check_for_kernels(blocks.source, "source");
  check_symmetric(blocks.source_offsets, array_bytes, "source_offsets");
  check_symmetric(blocks.source_counts, array_bytes, "source_bytes");
  detail::sync_team(x_);
  x_.launch(GetBlocks{blocks, x_.handle().remote != 0});
  sync();
}

void StreamCalls::check_for_kernels(const void* buffer, const char* name) const {
  check_not_null(buffer, name);
  if (context_.router().gpu()->kind_of(buffer) != MemoryKind::pageable) return;
  fail(GSHMEM_ERR_ARGUMENT, name, " (", buffer,
       ") is host memory that kernels cannot touch; use GPU or pinned memory");
}

void StreamCalls::check_symmetric(const void* buffer, size_t bytes, const char* name) const {
  (void)regions().locate(buffer, bytes, Regions::here, name);
  check_for_kernels(buffer, name);
}

void StreamCalls::start_put(void* dest, const void* source, const Shape& shape, int pe) {
  const int target = context_.job_pe(pe);
  if (shape.bytes() == 0) return;
  (void)context_.locate(dest, shape, shape.dest_stride, target, "dest");
  check_for_kernels(dest, "dest");
  check_for_kernels(source, "source");
  x_.put(dest, source, shape, pe);
}

}  // namespace gshmem::impl
