#include "collective/host_collectives.hpp"

#include "collective/host_executor.hpp"
#include "support/elements.hpp"

namespace gshmem::impl {

using detail::Call;
using detail::Collective;

void HostCollectives::agree(const Signature& signature, const Outcome& mine) {
  Header header;
  header.signature = signature;
  impl::agree(workspace_, header, mine);
}

void HostCollectives::barrier(const Signature& signature, const Outcome& mine) {
  const Outcome completed = attempt([&] { router().complete(); });
  agree(signature, mine ? mine : completed);
}

void HostCollectives::allgather_bytes(const void* mine, void* all, size_t bytes) {
  run({Operation::collect, all, mine, bytes});
}

void HostCollectives::run(const Request& request) {
  Header header;
  header.signature = request.signature();
  Call call{};
  size_t small = 0;
  Fold fold;
  const Outcome checked = attempt([&] {
    call = request.check(topology_, regions());
    small = payload_bytes(call);
    if (small != 0) {
      fold = fold_for(request.reducer);
      pack(call, header);
    } else {
      header.places = places_of(call, request.reducer.type);
    }
  });
  impl::agree(workspace_, header, checked, small, fold);
  if (call.shape.bytes() == 0) return;
  vital([&] {
    if (small != 0) return router().copy(call.dest, header.payload, {small});
    run_large(call, request.reducer, header.places);
  });
}

size_t HostCollectives::payload_bytes(const Call& call) const {
  if (call.scatters() || call.is_scan()) return 0;
  const size_t bytes = call.shape.count * (call.gathers() ? n_pes() : 1);
  return bytes <= Header::most_payload ? bytes : 0;
}

// A broadcast or a collect is a bitwise or of payloads that are zero but for their sender's part.
void HostCollectives::pack(const Call& call, Header& header) const {
  if (!call.reduces()) std::memset(header.payload, 0, payload_bytes(call));
  if (call.kind == Collective::broadcast && my_pe() != call.root) return;
  router().copy(header.payload + (call.gathers() ? my_pe() * call.shape.count : 0), call.source,
                {call.shape.count});
}

bool HostCollectives::touches_gpu(const Call& call) const {
  return router().in_gpu_memory(call.dest) || router().in_gpu_memory(call.source);
}

Header::Places HostCollectives::places_of(const Call& call, gshmem_type_t type) const {
  Header::Places places{place_of(regions(), call.dest), place_of(regions(), call.source)};
  if (call.kind == Collective::broadcast && my_pe() != call.root) places.source = anywhere;
  // A member that cannot take the direct way says so by naming no source.
  bool able = detail::can_run_direct(call, topology_.flat());
  if (able && call.reduces() && touches_gpu(call)) {
    const auto for_kernels = [&](const void* buffer) {
      return router().gpu()->kind_of(buffer) != MemoryKind::pageable;
    };
    // Inputs from further away are fetched into the stage, which kernels cannot touch.
    able = gpu_ != nullptr && gpu_.load()->maps_all() && suits_kernels(type) &&
           for_kernels(call.dest) && for_kernels(call.source);
  }
  // The others read this PE's source with their own stride, so that must be the same too.
  if (call.strided && places.source != nowhere) {
    places.dest = static_cast<uint64_t>(call.shape.source_stride);
  }
  return able ? places : Header::Places{};
}

void HostCollectives::run_large(Call call, detail::AnyReducer reducer,
                                const Header::Places& places) {
  HostExecutor x(workspace_);
  if (((call.needs_symmetric_dest() || call.strided) && places.dest == nowhere) ||
      (call.needs_symmetric_source() && places.source == nowhere)) {
    return detail::run_staged(x, reducer, call);
  }
  if (call.kind == Collective::broadcast) call.source = address_of_place(regions(), places.source);
  if (call.reduces() && touches_gpu(call)) x.combine_on_gpu(gpu_.load()->handle());
  detail::run_direct(x, reducer, call);
}

}  // namespace gshmem::impl
