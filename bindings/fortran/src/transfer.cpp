#include "transfer.hpp"

#include <memory>

#include "direct.hpp"

namespace gshmem::impl::fortran {
namespace {

gshmem_status_t move_block(const Direction& direction, gshmem_ctx_t ctx, const Run& run, int pe,
                           When when) {
  if (when.stream) {
    return direction.block_on_stream(ctx, run.dest, run.source, run.block_bytes, pe, *when.stream);
  }
  const auto call = when.non_blocking ? direction.block_nbi : direction.block;
  return call(ctx, run.dest, run.source, run.block_bytes, pe);
}

// An assignment between a local section and one on a PE.
class Transfer {
 public:
  Transfer(const Direction& direction, gshmem_ctx_t ctx, Array dest, Array source, int pe)
      : direction_(direction),
        ctx_(ctx),
        pe_(pe),
        remote_(ctx, &direction == &put ? dest : source, pe),
        dest_(&direction == &put ? *remote_ : dest),
        source_(&direction == &put ? source : *remote_),
        plan_(Plan::assignment(dest_, source_)) {}

  // Null unless the C library can do it all in one call that takes no strides.
  [[nodiscard]] const Run* single_block() const {
    return plan_.is_one_block() && !overwrites_source() ? &plan_.first_run() : nullptr;
  }

  void run(When when) const {
    if (!overwrites_source()) return follow(plan_, direction_, ctx_, pe_, when);
    if (when.stream) {
      // Only for a single block is the overlap certain.
      if (plan_.is_one_block() && dest_.data() != source_.data()) {
        refuse("dest and source overlap, which they must not on a stream");
      }
      return follow(plan_, direction_, ctx_, pe_, when);
    }
    gshmem_space_t space{};
    check(gshmem_space_of(job_of(ctx_), remote_->data(), &space));
    assign(job_of(ctx_), dest_, source_);
  }

 private:
  [[nodiscard]] bool overwrites_source() const {
    return pe_ == gshmem_team_my_pe(gshmem_ctx_team(ctx_)) && plan_.may_overlap();
  }

  const Direction& direction_;
  gshmem_ctx_t ctx_;
  int pe_;
  OnPe remote_;
  Array dest_;
  Array source_;
  Plan plan_;
};

}  // namespace

void follow(const Plan& plan, const Direction& direction, gshmem_ctx_t ctx, int pe, When when) {
  if (plan.is_one_block()) return check(move_block(direction, ctx, plan.first_run(), pe, when));
  const auto each_run = [&](auto call, auto... rest) {
    plan.for_each_run([&](const Run& run) {
      check(call(ctx, run.dest, run.dest_stride, run.source, run.source_stride, run.block_bytes,
                 run.count, pe, rest...));
    });
  };
  if (when.stream) return each_run(direction.strided_on_stream, *when.stream);
  if (move_directly(plan, direction, ctx, pe)) return;
  // Several runs overlap each other in time, and are waited for once.
  const bool waits_once = !plan.is_one_run() && !when.non_blocking;
  each_run(waits_once || when.non_blocking ? direction.strided_nbi : direction.strided);
  if (waits_once) check(gshmem_quiet_pe(ctx, pe));
}

void move_section(const Direction& direction, gshmem_ctx_t ctx, Array dest, Array source, int pe,
                  When when) {
  Transfer(direction, ctx, dest, source, pe).run(when);
}

void move_bytes(const Direction& direction, gshmem_ctx_t ctx, Array dest, Array source, int pe,
                const gshmem_stream_t* stream) {
  const Array& local = &direction == &put ? source : dest;
  const Array& remote = &direction == &put ? dest : source;
  if (remote.bytes() < local.bytes()) {
    refuse(local.name(), " has ", local.bytes(), " bytes but ", remote.name(), " only ",
           remote.bytes());
  }
  Run run{dest.contiguous_data(), 0, source.contiguous_data(), 0, local.bytes(), 1};
  char* const theirs = OnPe(ctx, remote, pe, local.bytes())->data();
  if (&direction == &put) {
    run.dest = theirs;
  } else {
    run.source = theirs;
  }
  check(move_block(direction, ctx, run, pe, on(stream)));
}

// The library moves strided data only to and from symmetric memory. Other sections go block by
// block, since only the library can tell whether they lie on a GPU.
void copy(gshmem_job_t job, const Plan& plan) {
  auto* const ctx = gshmem_default_ctx(job);
  const int me = gshmem_my_pe(job);
  if (!plan.is_one_block()) {
    if (gshmem_ptr(ctx, plan.first_run().source, me))
      return follow(plan, get, ctx, me, on(nullptr));
    if (gshmem_ptr(ctx, plan.first_run().dest, me)) {
      follow(plan, put, ctx, me, nbi);
      return check(gshmem_quiet_pe(ctx, me));
    }
  }
  plan.for_each_run([&](const Run& run) {
    for (ptrdiff_t block = 0; block < static_cast<ptrdiff_t>(run.count); ++block) {
      check(gshmem_copy(job, run.dest + block * run.dest_stride,
                        run.source + block * run.source_stride, run.block_bytes));
    }
  });
}

// As in an assignment, all of the source is read before any of it is overwritten.
void assign(gshmem_job_t job, Array dest, Array source) {
  const Plan plan = Plan::assignment(dest, source);
  if (!plan.may_overlap()) return copy(job, plan);
  const auto buffer = std::make_unique_for_overwrite<char[]>(source.bytes());
  Placement packed(source, buffer.get());
  copy(job, Plan(source, packed, Placement(source)));
  if (source.rank() == 0) packed.strides.fill(0);
  copy(job, Plan(dest, Placement(dest), packed));
}

void put_signal(gshmem_ctx_t ctx, Array dest, Array source, uint64_t& signal, Array value, int op,
                int pe, When when) {
  const Transfer transfer(put, ctx, dest, source, pe);
  const uint64_t operand = scalar_integer(value);
  uint64_t* const word = signal_on_pe(ctx, signal, pe);
  const Run* const run = transfer.single_block();
  if (!run) {
    transfer.run(when);
    if (!when.stream) check(gshmem_fence(ctx));
    return check(send_signal(ctx, signal, value, op, pe, when.stream));
  }
  const auto how = static_cast<gshmem_signal_op_t>(op);
  const auto from_host = when.non_blocking ? gshmem_put_signal_nbi : gshmem_put_signal;
  check(when.stream
            ? gshmem_put_signal_on_stream(ctx, run->dest, run->source, run->block_bytes, word,
                                          operand, how, pe, *when.stream)
            : from_host(ctx, run->dest, run->source, run->block_bytes, word, operand, how, pe));
}

gshmem_status_t send_signal(gshmem_ctx_t ctx, uint64_t& signal, Array value, int op, int pe,
                            const gshmem_stream_t* stream) {
  const uint64_t operand = scalar_integer(value);
  const auto how = static_cast<gshmem_signal_op_t>(op);
  uint64_t* const word = signal_on_pe(ctx, signal, pe);
  return stream ? gshmem_signal_on_stream(ctx, word, operand, how, pe, *stream)
                : gshmem_signal(ctx, word, operand, how, pe);
}

gshmem_status_t signal_wait(gshmem_ctx_t ctx, const uint64_t& signal, int cmp, Array value,
                            uint64_t* seen, const gshmem_stream_t* stream) {
  if (seen && stream) refuse("a wait on a stream returns at once, so it cannot give seen=");
  const uint64_t operand = scalar_integer(value);
  const auto how = static_cast<gshmem_cmp_t>(cmp);
  const uint64_t* const word = own_address(ctx, &signal);
  return stream ? gshmem_signal_wait_on_stream(ctx, word, how, operand, *stream)
                : gshmem_signal_wait(ctx, word, how, operand, seen);
}

gshmem_status_t quiet(gshmem_ctx_t ctx, const int* pe, const gshmem_stream_t* stream) {
  if (stream) return gshmem_quiet_on_stream(ctx, *stream);  // which covers any one PE
  return pe ? gshmem_quiet_pe(ctx, *pe) : gshmem_quiet(ctx);
}

}  // namespace gshmem::impl::fortran
