#include "halo/plan.hpp"

#include <algorithm>

#include "support/elements.hpp"

namespace gshmem::impl::halo {
namespace {

// After the members have met, the largest of each.
struct Needs {
  size_t cells = 0;
  size_t cell_bytes = 0;
  size_t field_bytes = 0;
  size_t on_gpu = 0;
};

// Beyond the samples there is room for 32 doubles a cell, as far as a budget allows. On the host it
// takes no memory until it is used.
size_t capacity_for(const Needs& needs) {
  constexpr size_t most = size_t{64} << 10;  // keeps the offsets in a chunk within 32 bits
  const size_t budget = size_t{needs.on_gpu != 0 ? 64U : 256U} << 20;
  const size_t unit = needs.on_gpu != 0 ? 8 : 16;  // the widest number
  const size_t spare = std::min<size_t>(budget / (needs.cells + 1), 256) / unit * unit;
  return std::clamp(std::max(detail::round_up(needs.cell_bytes, unit), spare), unit, most);
}

}  // namespace

Plan::Plan(const Members& team, Pattern pattern, GivenFields samples, const OpenGpu& open_gpu)
    : team_(team), pattern_(std::move(pattern)) {
  Needs needs{.on_gpu = pattern_.flags.has(GSHMEM_HALO_GPU) ? 1U : 0U};
  const Outcome checked = attempt([&] {
    read_fields(team, pattern_, samples, fields_);
    for (const HaloField& field : fields_) {
      needs.cell_bytes += field.bytes;
      needs.field_bytes = std::max(needs.field_bytes, field.stride);
    }
    for (const gshmem_field_t& field : samples) {
      if (field.data != nullptr && team.router().in_gpu_memory(field.data)) needs.on_gpu = 1;
    }
    for (const Link& link : pattern_.links) {
      needs.cells += std::max(link.cells[halo_owned].size(), link.cells[halo_ghosts].size());
    }
  });
  team.collectives().run(
      {Operation::reduce, &needs, &needs, sizeof needs / 8, 0, {GSHMEM_TYPE_UINT64, Op::max}}, {},
      checked);
  capacity_ = capacity_for(needs);
  if (needs.on_gpu == 0) {
    host_.emplace(team, pattern_, capacity_, std::min(needs.cell_bytes, capacity_));
    return;
  }
  const auto [gpu, commons] = open_gpu();
  gpu_.emplace(team, *gpu, commons, capacity_).open(pattern_, needs.cells, needs.field_bytes);
}

const GpuExchanger& Plan::gpu() const {
  if (gpu_) return *gpu_;
  fail(GSHMEM_ERR_ARGUMENT,
       "the plan has its buffers in host memory; for streams and kernels, make it with a field in "
       "GPU memory or with GSHMEM_HALO_GPU");
}

void Plan::detach() noexcept {
  if (gpu_) gpu_->detach();
}

size_t Plan::bytes_sent() const {
  size_t cells = 0;
  for (const Link& link : pattern_.links) {
    cells += link.cells[call_.reduction != 0 ? halo_ghosts : halo_owned].size();
  }
  return cells * call_.cell_bytes;
}

// The neighbours are waiting, and only the job's failure reaches them and all that wait for them.
template <class Steps>
void Plan::or_fail_job(Steps steps) {
  const Outcome failure = attempt(steps);
  if (!failure) return;
  team_.progress().failure().raise(
      GSHMEM_ERR_ABORTED,
      concat(team_.name(team_.me()), " failed in a halo exchange: ", failure->what()));
  team_.progress().halt();
  throw Error(*failure);
}

void Plan::run(const Order& order, HaloPhase phase) {
  team_.progress().check();
  if (is_started()) fail(GSHMEM_ERR_ARGUMENT, "the plan's last start still lacks its wait");
  if (order.stream) (void)gpu();
  or_fail_job([&] {
    prepare(order);
    Rounds rounds(fields_, capacity_, gpu_ ? detail::halo_most_fields : SIZE_MAX);
    while (!rounds.next(round_)) run_round(HaloPhase::both, order.stream);
    run_round(phase, order.stream);
    if (!order.stream) end_on_host(phase);
  });
  if (phase == HaloPhase::start) started_ = order.stream ? Started::on_stream : Started::by_host;
}

void Plan::wait(std::optional<gshmem_stream_t> stream) {
  team_.progress().check();
  if (started_ != (stream ? Started::on_stream : Started::by_host)) {
    fail(GSHMEM_ERR_ARGUMENT, !is_started() ? "the plan has no exchange that is started"
                              : stream
                                  ? "the host has started this exchange, and must wait for it"
                                  : "the exchange has started on a stream, and must end on one");
  }
  started_ = Started::no;
  or_fail_job([&] {
    run_round(HaloPhase::wait, stream);
    if (!stream) end_on_host(HaloPhase::wait);
  });
}

void Plan::prepare(const Order& order) {
  if (order.n_fields != 0) check_not_null(order.fields, "fields");
  const GivenFields given(order.fields, order.n_fields);
  read_fields(team_, pattern_, given, fields_);
  check_arrays(team_, pattern_, given);
  call_ = call_of(fields_, order.op);
  if (std::exchange(has_shadows_, false)) shadows_->clear();
  for (HaloField& field : fields_) {
    if (gpu_ && order.op && !suits_kernels(gshmem_type_t{field.type})) {
      fail(GSHMEM_ERR_ARGUMENT, "GPUs lack the type ", name_of(gshmem_type_t{field.type}));
    }
    find_addresses(field, order.stream.has_value());
  }
}

// Those by which the exchanger reaches the field's arrays, or else their shadows.
void Plan::find_addresses(HaloField& field, bool is_on_stream) {
  const Router& router = team_.router();
  char* given = nullptr;
  char* reached = nullptr;
  for (const HaloSide side : {halo_owned, halo_ghosts}) {
    char*& array = field.arrays[side];
    if (array == nullptr) continue;
    if (std::exchange(given, array) != array) {
      reached = gpu_                          ? static_cast<char*>(router.gpu()->for_kernels(array))
                : router.in_gpu_memory(array) ? nullptr
                                              : array;
    }
    if (reached != nullptr) {
      array = reached;
    } else if (is_on_stream) {
      fail(GSHMEM_ERR_ARGUMENT, "a field of ", team_.name(team_.me()), " (",
           static_cast<void*>(array),
           ") is host memory that kernels cannot touch; use GPU or pinned memory");
    } else {
      if (!shadows_) shadows_.emplace(pattern_, *router.gpu(), gpu_.has_value());
      has_shadows_ = true;
      shadows_->replace(field, side, call_.reduction != 0);
    }
  }
}

void Plan::run_round(HaloPhase phase, std::optional<gshmem_stream_t> stream) {
  if (gpu_) return gpu_->launch(round_, call_, phase, stream ? *stream : gpu_->own_stream());
  const HostRound round{round_, call_, has_shadows_ ? shadows_->links() : std::span<const Link>()};
  if (phase != HaloPhase::wait) host_->send(round);
  if (phase != HaloPhase::start) host_->receive(round);
}

void Plan::end_on_host(HaloPhase phase) {
  if (gpu_) gpu_->synchronize();
  if (has_shadows_ && phase != HaloPhase::start) shadows_->write_back();
}

}  // namespace gshmem::impl::halo
