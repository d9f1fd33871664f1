// A team's exchange of the addresses of its members' own GPU buffers.
//
// Every member keeps the same list of each member's known allocations, and changes it only in steps
// that all take. So after one round of allocation ids, all agree whether handles must follow.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "memory/ipc.hpp"
#include "support/error.hpp"

namespace gshmem::impl {

class Team;

class Exchange {
 public:
  explicit Exchange(Team& team) : team_(team) {}

  // These two are collective.
  void run(void* const* buffers, const size_t* bytes, size_t count, void** addresses);
  void forget();

 private:
  // The owner's allocation id and address. Zeros stand for no buffer.
  struct BufferName {
    uint64_t allocation = 0;
    uintptr_t address = 0;
  };

  struct Known {
    uintptr_t base;  // the owner's
    size_t bytes;
    char* start;  // null where load and store do not reach
    uint64_t last_use;
    std::optional<Import> mapping;
  };
  using Allocations = std::unordered_map<uint64_t, Known>;

  Sharing& gpu();
  [[nodiscard]] Allocations& mine();

  void name_buffers(void* const* buffers, const size_t* bytes, size_t count);
  void gather_names(size_t count, const Outcome& named);
  // False if an allocation is unknown.
  bool resolve(size_t count, void** addresses);

  void drop_freed();
  void learn(size_t count);
  [[nodiscard]] std::vector<uint64_t> unknown_of(int pe, size_t count) const;
  Known map(int pe, const gshmem_ipc_handle_t& handle);
  void evict(uint64_t last_use_before_call);

  Team& team_;
  Sharing* gpu_ = nullptr;
  std::vector<Allocations> known_;  // by member
  uint64_t uses_ = 0;
  bool over_limit_ = false;

  // Of the call in progress.
  std::vector<BufferName> my_names_;
  std::vector<BufferName> names_;
  std::unordered_map<uint64_t, gshmem_ipc_handle_t> new_handles_;
};

}  // namespace gshmem::impl
