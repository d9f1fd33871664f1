// The host collectives whose sizes differ between members.
#include <algorithm>
#include <numeric>

#include "collective/host_collectives.hpp"
#include "support/elements.hpp"

namespace gshmem::impl {
namespace {

using detail::advance;
using detail::VariableBlocks;

void check_blocks(const Router& router, const void* buffer, const size_t* offsets,
                  const size_t* counts, int n_pes, const std::string& name) {
  if (offsets == nullptr || counts == nullptr) {
    fail(GSHMEM_ERR_ARGUMENT, name, offsets == nullptr ? "_offsets" : "_bytes", " is NULL");
  }
  if (router.in_gpu_memory(offsets) || router.in_gpu_memory(counts)) {
    fail(GSHMEM_ERR_ARGUMENT, name, "_offsets and ", name, "_bytes must be in host memory");
  }
  size_t end = 0;
  for (int pe = 0; pe < n_pes; ++pe) {
    if (counts[pe] == 0) continue;
    end = std::max(end, checked_product(offsets[pe], 1) + checked_product(counts[pe], 1));
  }
  check_buffer(router.regions(), buffer, end, name.c_str());
}

// The blocks of the two sides may be interleaved.
void check_blocks_apart(const VariableBlocks& blocks, int n_pes) {
  std::vector<std::pair<const char*, size_t>> sources;
  for (int pe = 0; pe < n_pes; ++pe) {
    if (blocks.source_counts[pe] == 0) continue;
    sources.emplace_back(advance(blocks.source, blocks.source_offsets[pe]),
                         blocks.source_counts[pe]);
  }
  std::ranges::sort(sources);
  // Each is stretched to the furthest end so far, so that one comparison is enough.
  for (size_t i = 1; i < sources.size(); ++i) {
    const auto before = sources[i - 1].first + sources[i - 1].second - sources[i].first;
    sources[i].second = std::max<ptrdiff_t>(sources[i].second, before);
  }
  for (int pe = 0; pe < n_pes; ++pe) {
    if (blocks.dest_counts[pe] == 0) continue;
    const char* dest = advance(blocks.dest, blocks.dest_offsets[pe]);
    const auto after =
        std::ranges::lower_bound(sources, std::pair(dest + blocks.dest_counts[pe], size_t{0}));
    if (after == sources.begin()) continue;
    check_apart(dest, blocks.dest_counts[pe], after[-1].first, after[-1].second);
  }
}

}  // namespace

void HostCollectives::collect(const VariableCollect& request) {
  std::vector<size_t> offsets(n_pes() + 1);
  run({Operation::collect, &offsets[1], &request.bytes, sizeof request.bytes},
      {Operation::collectv},
      attempt([&] { check_buffer(regions(), request.source, request.bytes, "source"); }));
  const size_t largest = std::ranges::max(offsets);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const size_t total = offsets.back();

  const Request blocks{.operation = Operation::collect,
                       .dest = request.dest,
                       .source = request.source,
                       .count = largest,
                       .offsets = offsets.data()};
  run(blocks, {}, attempt([&] {
        if (total <= request.capacity) return;
        fail(GSHMEM_ERR_ARGUMENT, "the blocks have ", total, " bytes, but the capacity is ",
             request.capacity);
      }));
  if (request.total != nullptr) *request.total = total;
}

void HostCollectives::alltoall(const VariableBlocks& blocks) {
  std::vector<Range> outgoing;
  std::vector<Range> incoming;
  HostExecutor::GpuUse gpu;
  const Outcome checked = attempt([&] {
    check_blocks(router(), blocks.dest, blocks.dest_offsets, blocks.dest_counts, n_pes(), "dest");
    check_blocks(router(), blocks.source, blocks.source_offsets, blocks.source_counts, n_pes(),
                 "source");
    check_blocks_apart(blocks, n_pes());
    incoming.resize(n_pes());
    for (int pe = 0; pe < n_pes(); ++pe) {
      outgoing.push_back({blocks.source_offsets[pe], blocks.source_counts[pe]});
    }
    gpu.sent = router().in_gpu_memory(blocks.source);
    gpu.any = gpu.sent || router().in_gpu_memory(blocks.dest);
    workspace_.commit_stages();
  });
  run({Operation::alltoall, incoming.data(), outgoing.data(), sizeof(Range)},
      {Operation::alltoallv}, checked);

  uint64_t largest = 0;
  Outcome compared;
  for (int pe = 0; pe < n_pes() && !compared; ++pe) {
    largest = std::max(largest, incoming[pe].bytes);
    if (incoming[pe].bytes == blocks.dest_counts[pe]) continue;
    compared =
        Error(GSHMEM_ERR_MISMATCH,
              concat("PE ", workspace_.job_pe(pe), " sends ", incoming[pe].bytes, " bytes to PE ",
                     workspace_.job_pe(my_pe()), ", which expects ", blocks.dest_counts[pe]));
  }
  Header header;
  if (workspace_.topology().nodes.count() == 1) {
    header.places.source = place_of(regions(), blocks.source, workspace_.neighbours());
  }
  Pending maximum(means_, header, compared,
                  {Operation::reduce, &largest, &largest, 1, 0, {GSHMEM_TYPE_UINT64, Op::max}});
  run(maximum);
  if (largest == 0) return;

  const Location source = location_of(regions(), executor_.header().places.source);
  // Between nodes the blocks need a stage that holds no earlier result.
  if (workspace_.topology().nodes.count() > 1) agree(Outcome{});
  const auto algorithm = [&](Schedule& x) {
    if (source.region == nullptr) return algorithms::alltoallv(x, blocks, largest);
    for (int distance = 0; distance < n_pes(); ++distance) {
      const int pe = detail::pe_after(x, distance);
      x.copy(blocks.incoming(pe), source.address(workspace_.job_pe(pe)) + incoming[pe].offset,
             {incoming[pe].bytes});
    }
    x.sync_node();
  };
  executor_.go_on(gpu);
  drive([&] {
    HostExecutor::State state{};
    workspace_.progress().run_or_fail_job(
        [&] { state = executor_.advance(HostExecutor::Caller::application, algorithm); });
    return state;
  });
}

}  // namespace gshmem::impl
