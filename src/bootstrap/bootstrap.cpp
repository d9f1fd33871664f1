#include "bootstrap/bootstrap.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "bootstrap/libraries.hpp"
#include "bootstrap/providers.hpp"
#include "bootstrap/tree.hpp"

namespace gshmem::impl {
namespace {

// Checks first that the callback orders the parts by options.rank.
Bootstrap open_callback(const gshmem_options_t& options) {
  const auto call = [options](const void* mine, void* all, size_t bytes) {
    const int result = options.allgather(mine, all, bytes, options.user_data);
    if (result != 0) fail(GSHMEM_ERR_BOOTSTRAP, "options.allgather returned ", result);
  };
  Bootstrap callback("callback", options.rank, options.n_pes, call);
  // Its size is the same in every release, and the top bits tell how start-up goes on.
  struct Claim {
    int rank = -1;
    int size : 26 = 0;
    int protocol : 6 = 1;
  };
  const Claim mine{options.rank, options.n_pes};
  const std::vector<Claim> claims = allgather(callback, mine);
  for (int place = 0; const Claim& claim : claims) {
    if (claim.rank < 0) {
      fail(GSHMEM_ERR_MISMATCH, "options.allgather left place ", place, " of ", options.n_pes,
           " unfilled; check options.n_pes");
    }
    if (claim.protocol != mine.protocol) fail_sizes_differ(options.rank, place);
    if (claim.rank != place || claim.size != options.n_pes) {
      fail(GSHMEM_ERR_MISMATCH, "options.allgather put PE ", claim.rank, " of ", claim.size,
           " in place ", place, " of ", options.n_pes, "; check options.rank and options.n_pes");
    }
    ++place;
  }
  return callback;
}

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

Bootstrap open_from_options(const gshmem_options_t& options, const Settings& settings) {
  attempt(claim_launchers_rank);  // a lack of descriptors is reported later, to all PEs
  if (options.unique_id != nullptr) {
    return open_unique_id(*options.unique_id, options.rank, options.n_pes, settings);
  }
  if (options.allgather != nullptr) return open_callback(options);
  require_running_mpi(GSHMEM_ERR_ARGUMENT, "a communicator was given");
  return load_mpi_plugin(settings)->bootstrap(*options.mpi_comm, settings.init_timeout);
}

}  // namespace

void Bootstrap::exchange(const void* mine, void* parts, size_t bytes, Sources sources) {
  if (exchange_) return exchange_(mine, parts, bytes, sources);
  std::vector<char> all(bytes * static_cast<size_t>(size_));
  allgather(mine, all.data(), bytes);
  auto* part = static_cast<char*>(parts);
  for (const int pe : sources(rank_, size_)) part = std::copy_n(&all[bytes * pe], bytes, part);
}

Bootstrap open_single_pe() {
  return {"none", 0, 1,
          [](const void* mine, void* all, size_t bytes) { std::memcpy(all, mine, bytes); }};
}

std::unique_ptr<Bootstrap> open_bootstrap(const gshmem_options_t& options,
                                          const Settings& settings) {
  check_options(options);
  const bool asks_launcher =
      options.unique_id == nullptr && options.allgather == nullptr && options.mpi_comm == nullptr;
  Bootstrap provider =
      asks_launcher ? open_launcher(settings) : open_from_options(options, settings);
  if (provider.size() == 1 && !asks_launcher) warn_of_mpi_under_run(settings);
  // gshmem-run serves one host, over the library's own sockets, and must see who dies first.
  const bool needs_tree = provider.size() > 1 && provider.name() != std::string_view("run");
  return std::make_unique<Bootstrap>(needs_tree ? connect_tree(std::move(provider), settings)
                                                : std::move(provider));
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
