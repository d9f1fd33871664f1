// Bruck's alltoall, between nodes. A cell has all that one node sends to another. The cell for the
// node at distance d moves on in the steps whose bits are set in d.
#include "collective/algorithms/rail.hpp"
#include "collective/algorithms/segments.hpp"

namespace gshmem::impl::algorithms {
namespace {

int bruck_steps(const Nodes& nodes) { return std::bit_width<unsigned>(nodes.count() - 1); }

// With a power of two of nodes a distance is an exclusive or, which makes it the butterfly.
int node_at(const Nodes& nodes, int distance) {
  if (nodes.twins() == 0) return nodes.mine() ^ std::abs(distance);
  return (nodes.mine() + nodes.count() + distance) % nodes.count();
}

void forward_cells(Schedule& x, char* cells, size_t cell_bytes) {
  const Nodes& nodes = x.nodes();
  Rail rail(x);
  for (int bit = 0; bit < bruck_steps(nodes); ++bit) {
    // Every second run of cells moves. The last may be short.
    const size_t total = nodes.count() * cell_bytes;
    const size_t run = cell_bytes << bit;
    const size_t runs = total / (2 * run);
    const size_t rest = std::max(total % (2 * run), run) - run;
    const size_t bytes = runs * run + rest;
    char* last = cells + (2 * runs + 1) * run;
    char* outbox = x.take(bytes);
    char* inbox = x.take(bytes);
    x.copy(outbox, cells + run, blocks(runs, run, run, 2 * run));
    x.copy(outbox + runs * run, last, {rest});
    if (nodes.twins() == 0) {
      rail.exchange(bit, inbox, outbox, bytes);
    } else {
      x.send(rail.pe(node_at(nodes, 1 << bit)), inbox, outbox, {bytes});
      x.await(rail.pe(node_at(nodes, -(1 << bit))));
    }
    x.copy(cells + run, inbox, blocks(runs, run, 2 * run, run));
    x.copy(last, inbox + runs * run, {rest});
  }
}

}  // namespace

size_t bruck_footprint(const Nodes& nodes) {
  return static_cast<size_t>(nodes.count()) * nodes.most() * nodes.most() *
         (1 + bruck_steps(nodes));
}

void alltoall_bruck(Schedule& x, const HostCall& call) {
  const Nodes& nodes = x.nodes();
  const size_t pitch = call.shape.bytes();
  const size_t me = nodes.local_rank();
  const size_t most = nodes.most();
  for_each_segment(x, Segments(x, call, 1, bruck_footprint(nodes)), [&](const Segment& segment) {
    const Range slice = segment.whole;
    const size_t cell_bytes = most * most * slice.bytes;
    char* cells = x.at(0, x.take(nodes.count() * cell_bytes));
    const auto place = [&](int distance, size_t sender, size_t receiver) {
      return cells + distance * cell_bytes + (sender * most + receiver) * slice.bytes;
    };
    for (int distance = 0; distance < nodes.count(); ++distance) {
      for (size_t i = 0; const int pe : nodes.members(node_at(nodes, distance))) {
        x.copy(place(distance, me, i++), call.from(pe * pitch + slice.offset), {slice.bytes});
      }
    }
    x.sync_node();
    if (me == 0) forward_cells(x, cells, cell_bytes);
    x.sync_node();
    for (int distance = 0; distance < nodes.count(); ++distance) {
      for (size_t i = 0; const int pe : nodes.members(node_at(nodes, -distance))) {
        x.copy(call.to(pe * pitch + slice.offset), place(distance, i++, me), {slice.bytes});
      }
    }
  });
}

}  // namespace gshmem::impl::algorithms
