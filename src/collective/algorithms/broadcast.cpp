#include "collective/algorithms/rail.hpp"
#include "collective/algorithms/segments.hpp"

namespace gshmem::impl::algorithms {
namespace {

void scatter_to_rails(Schedule& x, const HostCall& call, const Segment& segment, int rails,
                      const char* staged) {
  for (int rail = 0; rail < rails && x.my_pe() == call.root; ++rail) {
    const Range slice = segment.slice(rail);
    x.copy(x.at(rail, staged), call.from(slice.offset), {slice.bytes});
  }
}

void gather_from_rails(Schedule& x, const HostCall& call, const Segment& segment, int rails,
                       const char* staged) {
  for (int rail = 0; rail < rails; ++rail) {
    const Range slice = segment.slice(rail);
    x.copy(call.to(slice.offset),
           x.my_pe() == call.root ? call.from(slice.offset) : x.at(rail, staged), {slice.bytes});
  }
}

// Chunks follow each other down a chain or a binary tree. A parent does not hear from all others,
// so the pipeline stays in one stage, and each child gives a credit for a buffer that it has freed.
void broadcast_pipelined(Schedule& x, const HostCall& call, const Plan& plan) {
  const Nodes& nodes = x.nodes();
  const Rail rail(x);
  const int fan_out = plan.algorithm == Algorithm::ring ? 1 : 2;
  const int root_node = nodes.node_of(call.root);
  const int position = (nodes.mine() - root_node + nodes.count()) % nodes.count();
  const auto pe_at = [&](int other) { return rail.pe((root_node + other) % nodes.count()); };
  const bool is_rail = nodes.local_rank() < plan.rails;

  // Enough chunks to fill the pipeline, but none so small that its messages cost more than it.
  constexpr size_t buffers = 8;
  const size_t depth = fan_out == 1 ? nodes.count() : nodes.butterfly_steps();
  const size_t chunk_bytes = std::clamp(call.shape.bytes() / (2 * depth * plan.rails),
                                        x.room() / (4 * buffers), x.room() / buffers);
  const Segments chunks(x, call, plan.rails, detail::divide_up(x.room(), chunk_bytes));
  x.for_each_round(chunks.count, [&](size_t round) {
    const Segment chunk = chunks[round];
    char* staged = x.take(buffers * chunk.slice_bytes) + round % buffers * chunk.slice_bytes;
    const bool has_parent = is_rail && position != 0;
    scatter_to_rails(x, call, chunk, plan.rails, staged);
    if (has_parent) x.await(pe_at((position - 1) / fan_out));
    x.sync_node();
    if (has_parent && round > 0 && round - 1 + buffers < chunks.count) {
      x.send(pe_at((position - 1) / fan_out), nullptr, nullptr, {});
    }
    for (int i = 1; is_rail && i <= fan_out && position * fan_out + i < nodes.count(); ++i) {
      const int child = pe_at(position * fan_out + i);
      if (round >= buffers) x.await(child);
      x.send(child, staged, staged, {chunk.slice(nodes.local_rank()).bytes});
    }
    gather_from_rails(x, call, chunk, plan.rails, staged);
  });
}

}  // namespace

void broadcast(Schedule& x, const HostCall& call, const Plan& plan) {
  const Nodes& nodes = x.nodes();
  if (plan.algorithm != Algorithm::recursive_doubling) return broadcast_pipelined(x, call, plan);
  for_each_segment(x, Segments(x, call, plan.rails, 1), [&](const Segment& segment) {
    char* staged = x.take(segment.slice_bytes);
    if (nodes.count() == 1) {
      const auto [offset, bytes] = segment.whole;
      const bool is_root = x.my_pe() == call.root;
      if (is_root) x.copy(staged, call.from(offset), {bytes});
      x.sync_node();
      return x.copy(call.to(offset), is_root ? call.from(offset) : x.at(call.root, staged),
                    {bytes});
    }
    scatter_to_rails(x, call, segment, plan.rails, staged);
    x.sync_node();
    if (const int me = nodes.local_rank(); me < plan.rails) {
      Rail(x).broadcast(staged, segment.slice(me).bytes, nodes.node_of(call.root));
    }
    x.sync_node();
    gather_from_rails(x, call, segment, plan.rails, staged);
  });
}

}  // namespace gshmem::impl::algorithms
