// The PEs of a deprecated collective: `size` of them from `start` on, 2^log_stride apart.
#pragma once

#include <cstdint>

#include "compat/errors.hpp"
#include "compat/session.hpp"

namespace gshmem::compat {

class ActiveSet {
 public:
  // Ends the program unless the set is valid and the caller is a member.
  ActiveSet(int start, int log_stride, int size)
      : start_(start), log_stride_(size == 1 && log_stride > 0 ? 0 : log_stride), size_(size) {
    if (session.job == nullptr) die_of_last_error();
    if (start < 0 || size < 1 || log_stride_ < 0 || log_stride_ > 30 ||
        start + (int64_t{size - 1} << log_stride_) >= session.n_pes) {
      die("PE_start %d, logPE_stride %d and PE_size %d are no active set of %d PEs", start,
          log_stride, size, session.n_pes);
    }
    me_ = (session.my_pe - start) >> log_stride_;
    if (me_ < 0 || me_ >= size || pe_of(me_) != session.my_pe) {
      die("PE %d is not in the active set of PE_start %d, logPE_stride %d and PE_size %d",
          session.my_pe, start, log_stride, size);
    }
  }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int me() const { return me_; }
  [[nodiscard]] int pe_of(int64_t member) const {
    return start_ + static_cast<int>(member << log_stride_);
  }

  void check_root(int root) const {
    if (root < 0 || root >= size_) die("PE_root is %d, but PE_size is %d", root, size_);
  }

 private:
  int start_;
  int log_stride_;
  int size_;
  int me_ = 0;
};

}  // namespace gshmem::compat
