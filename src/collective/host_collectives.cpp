#include "collective/host_collectives.hpp"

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

void HostCollectives::start(const Request& request) {
  header_.signature = request.signature();
  header_.places = {};
  reducer_ = request.reducer;
  Fold fold;
  const Outcome checked = attempt([&] {
    call_ = request.check(topology_, regions());
    payload_bytes_ = payload_bytes(call_);
    if (payload_bytes_ != 0) {
      fold = fold_for(reducer_);
      pack(call_, header_);
    } else {
      header_.places = places_of(call_, reducer_.type);
    }
  });
  agreement_.emplace(workspace_, header_, checked, payload_bytes_, fold);
}

bool HostCollectives::resume() {
  const bool was_agreeing = agreement_.has_value();
  if (was_agreeing && !agreement_->advance()) return false;
  agreement_.reset();
  if (call_.shape.bytes() == 0) return true;
  bool done = true;
  run_or_fail_job([&] {
    if (payload_bytes_ != 0) return router().copy(call_.dest, header_.payload, {payload_bytes_});
    if (was_agreeing) start_schedule();
    done = executor_.advance([this](Schedule& x) {
      is_direct_ ? run_direct(x, reducer_, call_) : run_staged(x, reducer_, call_);
    });
  });
  return done;
}

void HostCollectives::wait() {
  while (!resume()) workspace_.wait();
}

size_t HostCollectives::payload_bytes(const Call& call) const {
  if (call.scatters() || call.is_scan()) return 0;
  const size_t bytes = call.shape.count * (call.gathers() ? n_pes() : 1);
  return bytes <= Header::most_payload ? bytes : 0;
}

// A broadcast or a collect is a bitwise or of payloads that are zero but for their sender's part.
void HostCollectives::pack(const Call& call, Header& header) const {
  if (!call.reduces()) std::memset(header.payload, 0, payload_bytes(call));
  if (!call.reads_source(my_pe())) return;
  router().copy(header.payload + (call.gathers() ? my_pe() * call.shape.count : 0), call.source,
                {call.shape.count});
}

bool HostCollectives::touches_gpu(const Call& call) const {
  return router().in_gpu_memory(call.dest) || router().in_gpu_memory(call.source);
}

Header::Places HostCollectives::places_of(const Call& call, gshmem_type_t type) const {
  Header::Places places{place_of(regions(), call.dest), place_of(regions(), call.source)};
  if (!call.reads_source(my_pe())) places.source = anywhere;
  // A member that cannot take the direct path says so by naming no source.
  bool able = detail::can_run_direct(call, topology_.flat());
  if (able && call.reduces() && touches_gpu(call)) {
    const auto for_kernels = [&](const void* buffer) {
      return router().gpu()->kind_of(buffer) != MemoryKind::pageable;
    };
    // Remote inputs are fetched into the stage, which kernels cannot touch.
    able = gpu_ != nullptr && gpu_.load()->maps_all() && suits_kernels(type) &&
           for_kernels(call.dest) && for_kernels(call.source);
  }
  // The others read this PE's source with their own stride, so that must be the same too.
  if (call.strided && places.source != nowhere) {
    places.dest = static_cast<uint64_t>(call.shape.source_stride);
  }
  return able ? places : Header::Places{};
}

void HostCollectives::start_schedule() {
  const auto [dest, source] = header_.places;
  is_direct_ = (dest != nowhere || !(call_.needs_symmetric_dest() || call_.strided)) &&
               (source != nowhere || !call_.needs_symmetric_source());
  if (is_direct_ && call_.kind == Collective::broadcast) {
    call_.source = address_of_place(regions(), source);
  }
  const bool on_gpu = is_direct_ && call_.reduces() && touches_gpu(call_);
  executor_.start(on_gpu ? std::optional(gpu_.load()->handle()) : std::nullopt);
}

}  // namespace gshmem::impl
