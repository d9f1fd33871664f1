// A persistent kernel that makes one halo call after the other.
#pragma once

#include "device/support/backend.hpp"

namespace gshmem::test {

// Each has a field of doubles, and one of three integers a cell.
struct HaloStep {
  enum Kind { exchange, start, sum, start_max, start_twice, too_wide };

  Kind kind;
  double* reals[2];
  int32_t* integers[2];
};

struct HaloSteps : CompiledOnce {
  DeviceHalo halo;
  const HaloStep* steps;
  size_t count;
  uint64_t* arrivals;  // zero

  template <class Group>
  GSHMEM_DEVICE void operator()(Group group, const Seat& seat) const {
    GSHMEM_NO_UNROLL
    for (size_t i = 0; i < count; ++i) {
      if (!run(group, halo.shared_by(seat.groups), steps[i])) return;
      // All groups meet, as in a grid's barrier.
      detail::gather_writes(group);
      if (group.rank() == 0) detail::fetch_add<detail::Order::release, uint64_t>(arrivals, 1);
      const auto all_are_here = [&] {
        return detail::observe(arrivals) >= (i + 1) * seat.groups || seat.ctx.failed();
      };
      while (group.rank() == 0 && !detail::poll(all_are_here)) {
      }
      group.sync();
    }
  }

  template <class Group>
  GSHMEM_DEVICE static bool run(Group group, const DeviceHalo& plan, const HaloStep& step) {
    const DeviceField reals(step.reals[0], step.reals[1], step.kind == HaloStep::too_wide ? 99 : 1);
    const DeviceField integers(step.integers[0], step.integers[1], 3);
    if (step.kind == HaloStep::sum) return plan.reduce<Op::sum>(group, reals, integers);
    if (step.kind == HaloStep::start_max) {
      return plan.start_reduce<Op::max>(group, reals, integers).wait(group);
    }
    if (step.kind == HaloStep::exchange) return plan.exchange(group, reals, integers);
    const auto started = plan.start(group, reals, integers);
    return step.kind == HaloStep::start_twice || started.wait(group);
  }
};

}  // namespace gshmem::test
