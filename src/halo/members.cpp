#include "halo/members.hpp"

#include <ranges>

namespace gshmem::impl::halo {

Lists Members::deliver(const Lists& outgoing) const {
  std::optional<Scratch::Block> block;
  std::vector<Range> offered;
  together([&] {
    size_t bytes = 1;
    for (const auto& list : std::views::values(outgoing)) bytes += std::span(list).size_bytes();
    size_t offset = block.emplace(scratch_, bytes).offset();
    offered.resize(size());
    for (const auto& [pe, list] : outgoing) {
      offered[pe] = {offset, std::span(list).size_bytes()};
      std::memcpy(in_scratch(offset, me()).address(), list.data(), offered[pe].bytes);
      offset = offered[pe].end();
    }
  });
  const std::vector<Range> places = alltoall(offered);

  Lists incoming;
  collectives_.barrier({}, attempt([&] {
                         for (int pe = 0; pe < size(); ++pe) {
                           const Range place = places[pe];
                           if (place.bytes == 0) continue;
                           if (router().reaches(job_pe(pe))) block->reach(place.end());
                           incoming[pe].resize(place.bytes / sizeof(int64_t));
                           router().get(incoming[pe].data(), in_scratch(place.offset, pe),
                                        {place.bytes}, Completion::by_quiet);
                         }
                       }));
  return incoming;
}

}  // namespace gshmem::impl::halo
