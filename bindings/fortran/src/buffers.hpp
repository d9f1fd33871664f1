// The arguments of a collective as contiguous memory.
#pragma once

#include <memory>

#include "report.hpp"
#include "transfer.hpp"

namespace gshmem::impl::fortran {

// An argument itself, or else a packed copy on the host. It may outlive the call's descriptor.
class Packed {
 public:
  Packed(gshmem_team_t team, Array array, bool is_read) : team_(team) {
    if (!array) return;
    data_ = array.data();
    if (array.is_contiguous()) return;
    array_ = array.copy_to(*reinterpret_cast<CFI_cdesc_t*>(&descriptor_));
    copy_ = std::make_unique_for_overwrite<char[]>(array.bytes());
    data_ = copy_.get();
    if (is_read) copy(job_of(team), Plan(array, packed(), Placement(array)));
  }
  Packed(const Packed&) = delete;
  Packed& operator=(const Packed&) = delete;

  [[nodiscard]] char* data() const { return data_; }

  void unpack() const {
    if (copy_) copy(job_of(team_), Plan(array_, Placement(array_), packed()));
  }

 private:
  [[nodiscard]] Placement packed() const { return {array_, data_}; }

  gshmem_team_t team_;
  char* data_ = nullptr;
  std::unique_ptr<char[]> copy_;
  CFI_CDESC_T(CFI_MAX_RANK) descriptor_;
  Array array_;
};

// How much of this member's destination a collective writes.
enum class Written { wholly, partly, not_here };

// Without a source, the destination is that too.
class Buffers {
 public:
  Buffers(gshmem_team_t team, Array dest, Array source, Written written)
      : is_in_place_(!source),
        is_written_(written != Written::not_here),
        dest_(team, is_written_ || is_in_place_ ? dest : Array(),
              is_in_place_ || written == Written::partly),
        source_(team, source, true) {}

  [[nodiscard]] char* dest() const { return dest_.data(); }
  [[nodiscard]] const char* source() const { return (is_in_place_ ? dest_ : source_).data(); }

  void unpack() const {
    if (is_written_) dest_.unpack();
  }

 private:
  bool is_in_place_;
  bool is_written_;
  Packed dest_;
  Packed source_;
};

}  // namespace gshmem::impl::fortran
