// The windows of a job, and the collective calls on them.
#pragma once

#include "core/teams.hpp"
#include "memory/window_memory.hpp"

namespace gshmem::impl {

struct Window {
  Window(Job& owner, RegionId id, const std::vector<WindowMemory::Offer>& offers, int my_pe)
      : job(owner), memory(id, offers, my_pe) {}

  [[nodiscard]] const Region& region() const { return memory.region(); }

  Job& job;
  WindowMemory memory;
  const OwnHandle<Window> handle{*this};
};

class Windows {
 public:
  Windows(Job& job, Regions& regions, Node& node, Router& router, GpuBinding& gpu, Teams& teams)
      : job_(job), regions_(regions), node_(node), router_(router), gpu_(gpu), teams_(teams) {}

  // `checked` is the outcome of the caller's own argument checks, which all PEs then share.
  Window& create(void* buffer, size_t bytes, const Outcome& checked);
  void destroy(Window& window);

  // Unmaps the other PEs' buffers.
  void detach() noexcept;

 private:
  [[nodiscard]] HostCollectives& world() const { return teams_.world().collectives(); }
  [[nodiscard]] WindowMemory::Offer describe(const void* buffer, size_t bytes) const;
  void publish(const Region& region);
  void withdraw(const Region& region) noexcept;

  Job& job_;
  Regions& regions_;
  Node& node_;
  Router& router_;
  GpuBinding& gpu_;
  Teams& teams_;
  std::map<RegionId, Window> all_;
};

}  // namespace gshmem::impl
