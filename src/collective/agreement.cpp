#include "collective/agreement.hpp"

#include <algorithm>
#include <cstring>

namespace gshmem::impl {
namespace {

constexpr int region_shift = 48;

}  // namespace

uint64_t place_of(const Regions& regions, const void* address, std::span<const int> job_pes) {
  const auto location = regions.find(address);
  if (!location || !location->region->is_plain()) return nowhere;
  const auto is_mapped = [&](int pe) { return location->region->peers[pe] != nullptr; };
  if (!std::ranges::all_of(job_pes, is_mapped)) return nowhere;
  return (static_cast<uint64_t>(location->region->id) + 1) << region_shift | location->offset;
}

Location location_of(const Regions& regions, uint64_t place) {
  if (place == nowhere || place == anywhere) return {};
  return {regions.with_id(static_cast<RegionId>((place >> region_shift) - 1)),
          place & ((uint64_t{1} << region_shift) - 1)};
}

Dispute::Dispute(int pe, int job_pe, const Signature& signature, const Outcome& mine)
    : first_{pe, job_pe, signature} {
  if (!mine) return;
  failed_ = first_;
  status_ = mine->status();
  std::string_view(mine->what()).copy(text_.data(), text_.size() - 1);
}

void Dispute::merge(char* result, const char* left, const char* right, size_t /*bytes*/) {
  Dispute lower;
  Dispute higher;
  std::memcpy(&lower, left, sizeof lower);
  std::memcpy(&higher, right, sizeof higher);
  if (higher.first_.pe < lower.first_.pe) std::swap(lower, higher);
  const bool begin_alike = higher.first_.signature == lower.first_.signature;
  const Member& different = begin_alike ? higher.different_ : higher.first_;

  Dispute merged = lower.failed_.pe <= higher.failed_.pe ? lower : higher;
  merged.first_ = lower.first_;
  merged.different_ = different.pe < lower.different_.pe ? different : lower.different_;
  std::memcpy(result, &merged, sizeof merged);
}

Error Dispute::error(const Outcome& mine) const {
  if (status_ == GSHMEM_OK) {
    return {GSHMEM_ERR_MISMATCH, describe_difference(first_.signature, first_.job_pe,
                                                     different_.signature, different_.job_pe)};
  }
  if (mine && std::string_view(mine->what()) == text_.data()) return {status_, text_.data()};
  return {status_, concat("PE ", failed_.job_pe, " reports: ", text_.data())};
}

}  // namespace gshmem::impl
