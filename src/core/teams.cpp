#include "core/teams.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace gshmem::impl {
namespace {

struct Choice {
  int color;
  int key;
};

// The members of the parent that chose `color`, in their new order.
std::vector<int> members_of(const std::vector<Choice>& choices, int color) {
  std::vector<int> members;
  for (int pe = 0; pe < std::ssize(choices); ++pe) {
    if (choices[pe].color == color) members.push_back(pe);
  }
  std::ranges::sort(members, {}, [&](int pe) { return std::pair(choices[pe].key, pe); });
  return members;
}

template <class T>
std::vector<T> pick(const std::vector<T>& all, const std::vector<int>& members) {
  std::vector<T> picked(members.size());
  std::ranges::transform(members, picked.begin(), [&](int pe) { return all[pe]; });
  return picked;
}

void check_stride(int start, int stride, int size, int n_pes) {
  const int64_t last = start + int64_t{stride} * (int64_t{size} - 1);
  if (size < 1) fail(GSHMEM_ERR_ARGUMENT, "the size is ", size, "; it must be at least 1");
  if (stride == 0 && size > 1) fail(GSHMEM_ERR_ARGUMENT, "the stride is 0, but the size is not 1");
  if (std::min<int64_t>(start, last) < 0 || std::max<int64_t>(start, last) >= n_pes) {
    fail(GSHMEM_ERR_ARGUMENT, "start ", start, ", stride ", stride, " and size ", size,
         " reach from PE ", start, " to PE ", last, ", out of range: the team has ", n_pes, " PEs");
  }
}

}  // namespace

void Teams::make_predefined(Bootstrap& bootstrap) {
  const int me = bootstrap.rank();
  agree(bootstrap, attempt([&] {
          std::vector<int> pes(bootstrap.size());
          std::iota(pes.begin(), pes.end(), 0);
          auto world = std::make_unique<Team>(job_, node_, router_, std::move(pes), me, radix_);
          world_ = world.get();
          all_.emplace(world_, std::move(world));
        }));
  // It is every PE's first team, so all have the same address.
  world_->connect(std::vector(bootstrap.size(), world_->address()));
  node_team_ = divide(*world_, node_.first_pe(), me);
  shared_team_ = divide(*world_, node_.mapping_group_of(me), me);
}

Team* Teams::split(Team& parent, int color, int key, const Outcome& checked) {
  parent.collectives().agree({Operation::team_split}, checked ? checked : attempt([&] {
                               if (color >= GSHMEM_NO_COLOR) return;
                               fail(GSHMEM_ERR_ARGUMENT, "the color is ", color,
                                    "; it must be from 0, or GSHMEM_NO_COLOR");
                             }));
  return divide(parent, color, key);
}

Team* Teams::split_strided(Team& parent, int start, int stride, int size, const Outcome& checked) {
  const Topology& topology = parent.topology();
  const Signature signature{.operation = Operation::team_split_strided,
                            .number = start,
                            .size = static_cast<uint64_t>(size),
                            .extra = static_cast<uint64_t>(stride)};
  parent.collectives().agree(signature, checked ? checked : attempt([&] {
                               check_stride(start, stride, size, topology.size());
                             }));
  const int distance = topology.my_pe - start;
  const int index = size == 1 ? 0 : distance / stride;
  const bool member = index >= 0 && index < size && index * stride == distance;
  return divide(parent, member ? 0 : GSHMEM_NO_COLOR, index);
}

std::pair<Team*, Team*> Teams::split_2d(Team& parent, int width, const Outcome& checked) {
  const Signature signature{.operation = Operation::team_split_2d,
                            .size = static_cast<uint64_t>(width)};
  parent.collectives().agree(signature, checked ? checked : attempt([&] {
                               if (width < 1)
                                 fail(GSHMEM_ERR_ARGUMENT, "the width is ", width,
                                      "; it must be at least 1");
                             }));
  const int me = parent.topology().my_pe;
  Team* row = divide(parent, me / width, me);
  try {
    return {row, divide(parent, me % width, me)};
  } catch (const std::exception&) {
    forget(row);
    throw;
  }
}

Team* Teams::divide(Team& parent, int color, int key) {
  HostCollectives& all = parent.collectives();
  const std::vector<Choice> choices = all.allgather(Choice{color, key});
  std::vector<int> members;
  std::unique_ptr<Team> team;
  all.agree(attempt([&] {
    if (color == GSHMEM_NO_COLOR) return;
    members = members_of(choices, color);
    const auto me = static_cast<int>(std::ranges::find(members, all.my_pe()) - members.begin());
    team = std::make_unique<Team>(job_, node_, router_, pick(parent.topology().job_pes, members),
                                  me, radix_);
    if (has_gpu_) team->add_gpu(gpu_.commons());
  }));
  const auto addresses = all.allgather(team ? team->address() : Team::Address{});
  Team* const made = team.get();
  try {
    all.agree(attempt([&] {
      if (!team) return;
      team->connect(pick(addresses, members));
      // A window that another thread makes meanwhile must not miss the team.
      const std::scoped_lock lock(mutex_);
      if (has_gpu_ && team->gpu() == nullptr) {
        fail(GSHMEM_ERR_ARGUMENT, "the split overlapped the job's first GPU allocation or window");
      }
      if (has_gpu_) connect_gpu(*team);
      all_.emplace(made, std::move(team));
    }));
  } catch (const std::exception&) {
    forget(made);
    throw;
  }
  return made;
}

void Teams::destroy(Team& team) {
  team.collectives().barrier({Operation::team_destroy}, attempt([&] {
                               if (team.halos().has_started()) {
                                 fail(GSHMEM_ERR_ARGUMENT, "a halo's last start lacks its wait");
                               }
                               if (&team != world_ && &team != node_team_ && &team != shared_team_)
                                 return;
                               fail(GSHMEM_ERR_ARGUMENT,
                                    "the team is one of the job's own, not one from a split");
                             }));
  if (team.gpu() != nullptr) {
    team.halos().detach_gpu();
    team.gpu()->detach();
    team.collectives().agree(Outcome{});
  }
  team.workspace().leave();
  forget(&team);
}

void Teams::forget(Team* team) {
  const std::scoped_lock lock(mutex_);
  all_.erase(team);
}

bool Teams::cancel_collectives() noexcept {
  bool had_any = false;
  for (const auto& team : std::views::values(all_)) had_any |= team->cancel_collectives();
  return had_any;
}

void Teams::attach_gpu(const std::function<void()>& set_up) {
  if (has_gpu_) return;
  const std::scoped_lock lock(mutex_);
  try {
    set_up();
  } catch (const std::exception&) {
    for (const auto& team : std::views::values(all_)) team->remove_gpu();
    throw;
  }
  has_gpu_ = true;
}

PeerAccess Teams::build_gpu_state() {
  world_->collectives().agree(attempt([&] {
    for (const auto& team : std::views::values(all_)) {
      team->add_gpu(gpu_.commons());
    }
  }));
  return probe_peer_access(*world_->gpu(), world_->collectives(), [&] {
    for (const auto& team : std::views::values(all_)) connect_gpu(*team);
  });
}

void Teams::connect_gpu(Team& team) const {
  team.gpu()->connect();
  for (const Region* region : gpu_regions_) team.gpu()->add_region(*region);
}

void Teams::add_gpu_region(const Region& region) {
  const std::scoped_lock lock(mutex_);
  gpu_regions_.insert(&region);
  for (const auto& team : std::views::values(all_)) team->gpu()->add_region(region);
}

void Teams::remove_gpu_window(const Region& window) noexcept {
  const std::scoped_lock lock(mutex_);
  gpu_regions_.erase(&window);
  // It fails only with a GPU that runs no more kernels.
  for (const auto& team : std::views::values(all_))
    attempt([&] { team->gpu()->remove_window(window); });
}

void Teams::detach_gpu() noexcept {
  for (const auto& team : std::views::values(all_)) {
    team->halos().detach_gpu();
    if (team->gpu() != nullptr) team->gpu()->detach();
  }
}

}  // namespace gshmem::impl
