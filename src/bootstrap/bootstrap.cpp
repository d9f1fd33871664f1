#include "bootstrap/bootstrap.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "bootstrap/libraries.hpp"
#include "bootstrap/providers.hpp"

namespace gshmem::impl {
namespace {

class SinglePe final : public Provider {
 public:
  SinglePe() : Provider("none", 0, 1) {}
  void allgather(const void* mine, void* all, size_t bytes) override {
    std::memcpy(all, mine, bytes);
  }
};

class Callback final : public Provider {
 public:
  explicit Callback(const gshmem_options_t& options)
      : Provider("callback", options.rank, options.n_pes),
        allgather_(options.allgather),
        user_data_(options.user_data) {}

  void allgather(const void* mine, void* all, size_t bytes) override {
    if (const int result = allgather_(mine, all, bytes, user_data_); result != 0) {
      fail(GSHMEM_ERR_BOOTSTRAP, "options.allgather returned ", result);
    }
  }

 private:
  gshmem_allgather_fn allgather_;
  void* user_data_;
};

// Checks first that the callback orders the parts by options.rank.
std::unique_ptr<Bootstrap> open_callback(const gshmem_options_t& options) {
  auto callback = std::make_unique<Callback>(options);
  struct Claim {
    int rank = -1;
    int size = 0;
  };
  const std::vector<Claim> claims = allgather(*callback, Claim{options.rank, options.n_pes});
  for (int place = 0; const Claim& claim : claims) {
    if (claim.rank < 0) {
      fail(GSHMEM_ERR_MISMATCH, "options.allgather left place ", place, " of ", options.n_pes,
           " unfilled; check options.n_pes");
    }
    if (claim.rank != place || claim.size != options.n_pes) {
      fail(GSHMEM_ERR_MISMATCH, "options.allgather put PE ", claim.rank, " of ", claim.size,
           " in place ", place, " of ", options.n_pes, "; check options.rank and options.n_pes");
    }
    ++place;
  }
  return callback;
}

// Repeats the first failure of an allgather. The agree() that follows a failed step would otherwise
// hide the cause, or wait for PEs that have left.
class StickyFailure final : public Provider {
 public:
  explicit StickyFailure(std::unique_ptr<Bootstrap> inner)
      : Provider(inner->name(), inner->rank(), inner->size()), inner_(std::move(inner)) {}

  void allgather(const void* mine, void* all, size_t bytes) override {
    if (!failure_) failure_ = attempt([&] { inner_->allgather(mine, all, bytes); });
    if (failure_) throw Error(*failure_);
  }

 private:
  std::unique_ptr<Bootstrap> inner_;
  Outcome failure_;
};

void check_options(const gshmem_options_t& options) {
  const bool ranked = options.unique_id != nullptr || options.allgather != nullptr;
  if ((options.unique_id != nullptr && options.allgather != nullptr) ||
      (ranked && options.mpi_comm != nullptr)) {
    fail(GSHMEM_ERR_ARGUMENT, "give at most one of options.unique_id, allgather and mpi_comm");
  }
  if (!ranked) {
    if (options.mpi_comm != nullptr || (options.rank == 0 && options.n_pes == 0)) return;
    fail(GSHMEM_ERR_ARGUMENT,
         "options.rank and options.n_pes need options.unique_id or options.allgather");
  }
  constexpr int most_pes = 1 << 24;
  if (options.n_pes < 1 || options.n_pes > most_pes) {
    fail(GSHMEM_ERR_ARGUMENT, "options.n_pes is ", options.n_pes, "; it must be from 1 to ",
         most_pes);
  }
  if (options.rank < 0 || options.rank >= options.n_pes) {
    fail(GSHMEM_ERR_ARGUMENT, "options.rank is ", options.rank, "; it must be from 0 to ",
         options.n_pes - 1);
  }
}

std::unique_ptr<Bootstrap> open_as_told(const gshmem_options_t& options, const Settings& settings) {
  attempt(claim_launchers_rank);  // a lack of descriptors is reported later, to all PEs
  if (options.unique_id != nullptr) {
    return open_unique_id(*options.unique_id, options.rank, options.n_pes, settings);
  }
  if (options.allgather != nullptr) return open_callback(options);
  require_running_mpi(GSHMEM_ERR_ARGUMENT, "a communicator was given");
  return load_mpi_plugin(settings)->bootstrap(*options.mpi_comm, settings.init_timeout);
}

std::unique_ptr<Bootstrap> open_provider(const gshmem_options_t& options,
                                         const Settings& settings) {
  if (options.unique_id == nullptr && options.allgather == nullptr && options.mpi_comm == nullptr) {
    return open_launcher(settings);
  }
  auto provider = open_as_told(options, settings);
  if (provider->size() == 1) warn_of_mpi_under_run(settings);
  return provider;
}

}  // namespace

std::unique_ptr<Bootstrap> open_single_pe() { return std::make_unique<SinglePe>(); }

std::unique_ptr<Bootstrap> open_bootstrap(const gshmem_options_t& options,
                                          const Settings& settings) {
  check_options(options);
  return std::make_unique<StickyFailure>(open_provider(options, settings));
}

void agree(Bootstrap& bootstrap, const Outcome& mine) {
  const auto statuses = allgather(bootstrap, mine ? mine->status() : GSHMEM_OK);
  const auto failed = std::ranges::find_if(statuses, [](auto each) { return each != GSHMEM_OK; });
  if (failed == statuses.end()) return;

  std::array<char, 1024> text{};
  if (mine) std::string_view(mine->what()).copy(text.data(), text.size() - 1);
  const auto pe = static_cast<size_t>(failed - statuses.begin());
  text = allgather(bootstrap, text)[pe];
  text.back() = '\0';
  throw Error(*failed, concat("PE ", pe, ": ", text.data()));
}

}  // namespace gshmem::impl
