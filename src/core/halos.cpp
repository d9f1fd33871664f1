#include "core/halos.hpp"

#include <algorithm>

#include "core/job.hpp"

namespace gshmem::impl {

Halo& Halos::create(halo::Pattern pattern, halo::GivenFields samples) {
  const auto open_gpu = [&] {
    Job& job = team_.job();
    if (&team_ == &job.teams().world()) job.attach_gpu();
    members_.together([&] {
      if (job.teams().has_gpu()) return;
      fail(GSHMEM_ERR_ARGUMENT,
           "the job's first use of the GPU takes all its PEs: allocate GPU memory first, or make "
           "a plan on the world team");
    });
    return std::pair<const GpuTeam*, GpuCommons>(team_.gpu(), job.gpu().commons());
  };
  return all_.emplace_back(team_, ++made_, members_, std::move(pattern), samples, open_gpu);
}

void Halos::destroy(Halo& halo) {
  team_.collectives().barrier({.operation = Operation::halo_destroy, .number = halo.number},
                              attempt([&] {
                                if (!halo.plan.is_started()) return;
                                fail(GSHMEM_ERR_ARGUMENT, "the plan's last start lacks its wait");
                              }));
  halo.plan.detach();
  team_.collectives().agree(Outcome{});
  all_.remove_if([&](const Halo& each) { return &each == &halo; });
}

bool Halos::has_started() const {
  return std::ranges::any_of(all_, [](const Halo& halo) { return halo.plan.is_started(); });
}

void Halos::detach_gpu() noexcept {
  for (Halo& halo : all_) halo.plan.detach();
}

}  // namespace gshmem::impl
