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

template <class Algorithm>
void HostCollectives::run_schedule(Algorithm algorithm) {
  run_or_fail_job([&] {
    for (executor_.start(); !executor_.advance(algorithm);) workspace_.wait();
  });
}

void HostCollectives::collect(const VariableCollect& request) {
  agree({Operation::collectv},
        attempt([&] { check_buffer(regions(), request.source, request.bytes, "source"); }));
  const std::vector<size_t> sizes = allgather(request.bytes);
  const size_t offset = std::reduce(sizes.begin(), sizes.begin() + my_pe());
  const size_t total = std::reduce(sizes.begin(), sizes.end());

  Header header;
  header.places.dest = topology_.flat() ? place_of(regions(), request.dest) : nowhere;
  impl::agree(workspace_, header, attempt([&] {
                if (total > request.capacity) {
                  fail(GSHMEM_ERR_ARGUMENT, "the blocks have ", total,
                       " bytes, but the capacity is ", request.capacity);
                }
                check_buffer(regions(), request.dest, total, "dest");
                if (total == 0 || request.source == advance(request.dest, offset)) return;
                check_apart(request.dest, total, request.source, request.bytes);
              }));
  if (request.total != nullptr) *request.total = total;
  run_schedule([&](Schedule& x) {
    const detail::Range mine{offset, request.bytes};
    if (header.places.dest == nowhere) {
      return detail::collect_staged(x, request.dest, request.source, mine, total);
    }
    detail::put_to_all(x, advance(request.dest, offset), request.source, request.bytes);
    x.barrier(detail::whole_team);
  });
}

void HostCollectives::alltoall(const VariableBlocks& blocks) {
  std::vector<detail::Range> outgoing;
  std::vector<detail::Range> incoming;
  agree({Operation::alltoallv}, attempt([&] {
          check_blocks(router(), blocks.dest, blocks.dest_offsets, blocks.dest_counts, n_pes(),
                       "dest");
          check_blocks(router(), blocks.source, blocks.source_offsets, blocks.source_counts,
                       n_pes(), "source");
          check_blocks_apart(blocks, n_pes());
          incoming.resize(n_pes());
          for (int pe = 0; pe < n_pes(); ++pe) {
            outgoing.push_back({blocks.source_offsets[pe], blocks.source_counts[pe]});
          }
        }));
  run({Operation::alltoall, incoming.data(), outgoing.data(), sizeof(detail::Range)});

  uint64_t largest = 0;
  Outcome compared;
  for (int pe = 0; pe < n_pes() && !compared; ++pe) {
    largest = std::max(largest, incoming[pe].bytes);
    if (incoming[pe].bytes == blocks.dest_counts[pe]) continue;
    compared =
        Error(GSHMEM_ERR_MISMATCH,
              concat("PE ", topology_.job_pes[pe], " sends ", incoming[pe].bytes, " bytes to PE ",
                     topology_.my_job_pe(), ", which expects ", blocks.dest_counts[pe]));
  }
  Header header;
  header.places.source = place_of(regions(), blocks.source);
  std::memcpy(header.payload, &largest, sizeof largest);
  impl::agree(workspace_, header, compared, sizeof largest,
              fold_for({GSHMEM_TYPE_UINT64, Op::max}));
  std::memcpy(&largest, header.payload, sizeof largest);
  if (largest == 0) return;

  run_schedule([&](Schedule& x) {
    if (header.places.source == nowhere) {
      return detail::alltoall_staged(x, blocks, largest);
    }
    for (int distance = 0; distance < n_pes(); ++distance) {
      const int pe = detail::pe_after(x, distance);
      if (incoming[pe].bytes == 0) continue;
      // The block may lie beyond the end of this PE's own part of a window.
      const char* block = address_of_place(regions(), header.places.source + incoming[pe].offset);
      x.get(blocks.incoming(pe), block, {incoming[pe].bytes}, pe);
    }
    x.barrier(detail::whole_team);
  });
}

}  // namespace gshmem::impl
