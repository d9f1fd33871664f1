#include "collective/agreement.hpp"

#include <gshmem/detail/algorithms.hpp>

namespace gshmem::impl {
namespace {

constexpr size_t header_bytes = offsetof(Header, payload);
constexpr int region_shift = 48;

uint64_t common_place(uint64_t a, uint64_t b) {
  if (a == anywhere) return b;
  return a == b || b == anywhere ? a : nowhere;
}

// Members are folded in their order, so that all who do it get the same bits.
void merge_group(const Workspace& workspace, int level, Header& header, size_t bytes, Fold fold) {
  const int size = workspace.group_size(level);
  for (int i = 0; i < size; ++i) {
    const Header& theirs = workspace.received(level, i);
    if (theirs.signature != header.signature) header.signature.operation = Operation::disputed;
    header.places = {common_place(header.places.dest, theirs.places.dest),
                     common_place(header.places.source, theirs.places.source)};
  }
  if (bytes == 0 || header.signature.operation == Operation::disputed) return;
  for (int i = 1; i < size; ++i) {
    fold.apply(header.payload, i == 1 ? workspace.received(level, 0).payload : header.payload,
               workspace.received(level, i).payload, bytes);
  }
}

template <class T>
T reduce(Workspace& workspace, const T& mine, detail::AnyReducer reducer) {
  T result;
  for (size_t done = 0; done < sizeof mine; done += Header::most_payload) {
    const size_t bytes = std::min(Header::most_payload, sizeof mine - done);
    Header header;
    std::memcpy(header.payload, detail::advance(&mine, done), bytes);
    agree(workspace, header, {}, bytes, fold_for(reducer));
    std::memcpy(detail::advance(&result, done), header.payload, bytes);
  }
  return result;
}

template <class T>
T broadcast(Workspace& workspace, const T& mine, int root) {
  using Bytes = std::array<uint8_t, sizeof(T)>;
  const Bytes given = workspace.my_pe() == root ? std::bit_cast<Bytes>(mine) : Bytes{};
  return std::bit_cast<T>(reduce(workspace, given, {GSHMEM_TYPE_UINT8, Op::bit_or}));
}

// Finds the lowest member that has failed, or else the lowest that differs from the first.
[[noreturn]] __attribute__((cold, noinline)) void report_mismatch(Workspace& workspace,
                                                                  const Signature& mine,
                                                                  Outcome error) {
  const int me = workspace.my_pe();
  const int n_pes = workspace.n_pes();
  const Signature first = broadcast(workspace, mine, 0);
  const bool failed = error.has_value();
  const int priority = failed ? 0 : mine != first ? 1 : 2;
  const int winner = reduce(workspace, priority * n_pes + me, {GSHMEM_TYPE_INT32, Op::min});
  const int reporter = winner % n_pes;
  if (me == reporter && !failed) {
    error = Error(GSHMEM_ERR_MISMATCH,
                  describe_difference(first, workspace.job_pe(0), mine, workspace.job_pe(me)));
  }

  struct Report {
    gshmem_status_t status;
    std::array<char, 1020> text;
  } report{};
  if (me == reporter) {
    report.status = error->status();
    std::string_view(error->what()).copy(report.text.data(), report.text.size() - 1);
  }
  report = broadcast(workspace, report, reporter);
  const bool mine_too = failed && std::string_view(error->what()) == report.text.data();
  if (winner >= n_pes || mine_too) throw Error(report.status, report.text.data());
  fail(report.status, "PE ", workspace.job_pe(reporter), " reports: ", report.text.data());
}

}  // namespace

uint64_t place_of(const Regions& regions, const void* address) {
  const auto location = regions.find(address);
  if (!location || !location->region->is_plain()) return nowhere;
  return (static_cast<uint64_t>(location->region->id) + 1) << region_shift | location->offset;
}

char* address_of_place(const Regions& regions, uint64_t place) {
  const Region* region = regions.with_id(static_cast<RegionId>((place >> region_shift) - 1));
  return Location{region, place & ((uint64_t{1} << region_shift) - 1)}.address();
}

Agreement::Agreement(Workspace& workspace, Header& header, const Outcome& mine,
                     size_t payload_bytes, Fold fold)
    : workspace_(workspace),
      header_(header),
      signature_(header.signature),
      mine_(mine),
      bytes_(mine ? 0 : payload_bytes),
      fold_(fold) {
  workspace.progress().check();
  if (mine) header.signature.operation = Operation::disputed;
  post();
}

__attribute__((flatten)) bool Agreement::advance() {
  while (workspace_.all_arrived()) {
    merge();
    if (++step_ < detail::barrier_steps(workspace_)) {
      post();
    } else if (header_.signature.operation == Operation::disputed) [[unlikely]] {
      report_mismatch(workspace_, signature_, mine_);
    } else {
      return true;
    }
  }
  return false;
}

int Agreement::level() const {
  return detail::barrier_level(workspace_, detail::whole_team, step_);
}

void Agreement::post() const {
  if (step_ < workspace_.levels()) return workspace_.post(level(), header_, header_bytes + bytes_);
  const bool leads = workspace_.group_index(level()) == 0;
  workspace_.post(level(), header_, leads ? header_bytes + bytes_ : 0, Workspace::Direction::down);
}

void Agreement::merge() const {
  const int at = level();
  const bool leads = workspace_.group_index(at) == 0;
  if (step_ >= workspace_.levels()) {
    if (!leads) std::memcpy(&header_, &workspace_.received(at, 0), header_bytes + bytes_);
  } else if (leads || at > detail::highest_level_below_top(workspace_)) {
    merge_group(workspace_, at, header_, bytes_, fold_);
  }
}

// In one piece, so that a barrier pays nothing for being able to stop.
__attribute__((flatten)) void agree(Workspace& workspace, Header& header, const Outcome& mine,
                                    size_t payload_bytes, Fold fold) {
  for (Agreement agreement(workspace, header, mine, payload_bytes, fold); !agreement.advance();) {
    workspace.wait();
  }
}

}  // namespace gshmem::impl
