// Runs kernels on groups of host threads.
#pragma once

#include "device/support/backend.hpp"

namespace gshmem::test {

class GroupState;

class HostGroup {
 public:
  HostGroup(GroupState& group, unsigned rank, unsigned size)
      : group_(&group), rank_(rank), size_(size) {}

  [[nodiscard]] unsigned rank() const { return rank_; }
  [[nodiscard]] unsigned size() const { return size_; }
  void sync() const;
  [[nodiscard]] bool all(bool vote) const;
  [[nodiscard]] uint64_t first(uint64_t value) const;

 private:
  GroupState* group_;
  unsigned rank_;
  unsigned size_;
};

using ThreadBody = std::function<void(HostGroup, const Seat&)>;
void start_threads(const Crew& crew, const Seat& seat, const ThreadBody& body,
                   gshmem_stream_t stream);

template <class Kernel>
void start_kernel(const Crew& crew, const Seat& seat, const Kernel& kernel,
                  gshmem_stream_t stream) {
  const auto body = [kernel](HostGroup group, const Seat& own) {
    if constexpr (!std::is_base_of_v<CompiledOnce, Kernel>) {
      if (group.size() == 1) return kernel(Thread{}, own);
    }
    kernel(group, own);
  };
  start_threads(crew, seat, body, stream);
}

}  // namespace gshmem::test
