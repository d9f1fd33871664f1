#include <optional>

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

// This PE's place in a chain or a binary tree along its rail.
struct Pipeline {
  Pipeline(Schedule& x, const HostCall& call, const Plan& plan) {
    const Nodes& nodes = x.nodes();
    const int fan_out = plan.algorithm == Algorithm::ring ? 1 : 2;
    depth = fan_out == 1 ? nodes.count() - 1 : nodes.butterfly_steps();
    if (nodes.local_rank() >= plan.rails) return;
    const int root_node = nodes.node_of(call.root);
    const int position = (nodes.mine() - root_node + nodes.count()) % nodes.count();
    const auto pe_at = [&](int other) { return Rail(x).pe((root_node + other) % nodes.count()); };
    if (position != 0) parent = pe_at((position - 1) / fan_out);
    for (int i = 1; i <= fan_out && position * fan_out + i < nodes.count(); ++i) {
      children.push_back(pe_at(position * fan_out + i));
    }
  }

  // Enough chunks to fill it, but none so small that its messages cost more than its data.
  [[nodiscard]] size_t chunk_bytes(const Schedule& x, size_t bytes, size_t most) const {
    return std::clamp(bytes / (4 * depth - 3), x.room() / 32, most);
  }

  size_t depth;
  std::optional<int> parent;
  std::vector<int> children;
};

// A parent does not hear from all others, so the pipeline stays in one stage, and each child gives
// a credit for a buffer that it has freed.
void broadcast_pipelined(Schedule& x, const HostCall& call, const Plan& plan) {
  constexpr size_t buffers = 8;
  const Pipeline pipeline(x, call, plan);
  const size_t most = pipeline.chunk_bytes(x, call.shape.bytes() / plan.rails, x.room() / buffers);
  const Segments chunks(x, call, plan.rails, detail::divide_up(x.room(), most));
  x.for_each_round(chunks.count, [&](size_t round) {
    const Segment chunk = chunks[round];
    char* staged = x.take(buffers * chunk.slice_bytes) + round % buffers * chunk.slice_bytes;
    scatter_to_rails(x, call, chunk, plan.rails, staged);
    if (pipeline.parent) x.await(*pipeline.parent);
    x.sync_node();
    if (pipeline.parent && round > 0 && round - 1 + buffers < chunks.count) {
      x.send(*pipeline.parent, nullptr, nullptr, {});
    }
    for (const int child : pipeline.children) {
      if (round >= buffers) x.await(child);
      x.send(child, staged, staged, {chunk.slice(x.nodes().local_rank()).bytes});
    }
    gather_from_rails(x, call, chunk, plan.rails, staged);
  });
}

}  // namespace

void broadcast_direct(Schedule& x, const HostCall& call, const Plan& plan) {
  constexpr size_t in_flight = 8;
  const Pipeline pipeline(x, call, plan);
  const size_t bytes = call.shape.bytes();
  const size_t chunk = pipeline.chunk_bytes(x, bytes, x.room());
  x.for_each_round(detail::divide_up(bytes, in_flight * chunk), [&](size_t round) {
    const size_t start = round * in_flight * chunk;
    const size_t end = std::min(start + in_flight * chunk, bytes);
    for (size_t at = start; at < end; at += chunk) {
      if (pipeline.parent) x.await(*pipeline.parent);
      for (const int child : pipeline.children) {
        x.send(child, call.to(at), pipeline.parent ? call.to(at) : call.from(at),
               {std::min(chunk, end - at)});
      }
    }
    if (!pipeline.parent) x.copy(call.to(start), call.from(start), {end - start});
  });
}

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
