// Collect and gather. Blocks that differ are padded to the largest.
#include "collective/algorithms/rail.hpp"
#include "collective/algorithms/segments.hpp"

namespace gshmem::impl::algorithms {
namespace {

void copy_own_slice(Schedule& x, const HostCall& call, char* dest, Range slice) {
  x.copy(dest, call.from(slice.offset), {bytes_within(slice, call.block_of(x.my_pe()).bytes)});
}

void copy_to_block(Schedule& x, const HostCall& call, int pe, Range slice, const char* source) {
  const Range block = call.block_of(pe);
  x.copy(call.to(block.offset + slice.offset), source, {bytes_within(slice, block.bytes)});
}

void collect_on_node(Schedule& x, const HostCall& call) {
  for_each_segment(x, Segments(x, call, 1, 1), [&](const Segment& segment) {
    char* staged = x.take(segment.slice_bytes);
    copy_own_slice(x, call, staged, segment.whole);
    x.sync_node();
    if (!call.gives_result(x.my_pe())) return;
    copy_to_block(x, call, x.my_pe(), segment.whole, call.from(segment.whole.offset));
    for (int distance = 1; distance < x.n_pes(); ++distance) {
      const int pe = detail::pe_after(x, distance);
      copy_to_block(x, call, pe, segment.whole, x.at(pe, staged));
    }
  });
}

}  // namespace

void collect(Schedule& x, const HostCall& call, const Plan& plan) {
  const Nodes& nodes = x.nodes();
  if (nodes.count() == 1) return collect_on_node(x, call);
  const NodeOrder& order = nodes.ascending();
  const size_t pitch = call.shape.bytes();
  for_each_segment(x, Segments(x, call, plan.rails, x.n_pes()), [&](const Segment& segment) {
    char* staged = x.take(x.n_pes() * segment.slice_bytes);
    for (int rail = 0; rail < plan.rails; ++rail) {
      const Range slice = segment.slice(rail);
      copy_own_slice(x, call, x.at(rail, staged) + order.my_pe * slice.bytes, slice);
    }
    x.sync_node();
    if (const int me = nodes.local_rank(); me < plan.rails) {
      Rail(x).allgather(plan.algorithm, staged,
                        Parts::by_member(nodes, order, segment.slice(me).bytes));
    }
    x.sync_node();

    for (int rail = 0; rail < plan.rails && call.gives_result(x.my_pe()); ++rail) {
      const Range slice = segment.slice(rail);
      for_each_run(order, [&](size_t index, size_t first, size_t count) {
        const char* source = x.at(rail, staged) + index * slice.bytes;
        if (call.offsets == nullptr) {
          return x.copy(call.to(first * pitch + slice.offset), source,
                        blocks(count, slice.bytes, pitch, slice.bytes));
        }
        for (size_t i = 0; i < count; ++i) {
          copy_to_block(x, call, static_cast<int>(first + i), slice, source + i * slice.bytes);
        }
      });
    }
  });
}

}  // namespace gshmem::impl::algorithms
