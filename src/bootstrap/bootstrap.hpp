// How the PEs of a new job find each other: rank, size and allgather.
#pragma once

#include <gshmem.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <numeric>
#include <type_traits>
#include <vector>

#include "support/error.hpp"
#include "support/settings.hpp"

namespace gshmem::impl {

// Lives only for the length of gshmem_init, on its thread.
class Bootstrap {
 public:
  using Allgather = std::function<void(const void* mine, void* all, size_t bytes)>;

  // The PEs whose parts `pe` reads in an exchange.
  using Sources = std::vector<int> (*)(int pe, int size);
  using Exchange = std::function<void(const void* mine, void* parts, size_t bytes, Sources)>;

  Bootstrap(const char* name, int rank, int size, Allgather allgather)
      : name_(name), rank_(rank), size_(size), allgather_(std::move(allgather)) {}

  // For a provider that can deliver some parts for less than all.
  static Bootstrap selective(const char* name, int rank, int size, Exchange exchange) {
    Bootstrap made(name, rank, size, [exchange](const void* mine, void* all, size_t bytes) {
      exchange(mine, all, bytes, every_pe);
    });
    made.exchange_ = std::move(exchange);
    return made;
  }

  static std::vector<int> every_pe(int /*pe*/, int size) {
    std::vector<int> pes(static_cast<size_t>(size));
    std::iota(pes.begin(), pes.end(), 0);
    return pes;
  }

  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // Repeats its first failure. The agree() that follows a failed step would otherwise hide the
  // cause, or wait for PEs that have left.
  void allgather(const void* mine, void* all, size_t bytes) {
    if (!failure_) failure_ = attempt([&] { allgather_(mine, all, bytes); });
    if (failure_) throw Error(*failure_);
  }

  // As allgather(), but `parts` gets only those of the sources, which all PEs name alike.
  void exchange(const void* mine, void* parts, size_t bytes, Sources sources);

 private:
  const char* name_;
  int rank_;
  int size_;
  Allgather allgather_;
  Exchange exchange_;  // may be empty
  Outcome failure_;
};

// Picks the provider that the options, the settings or the environment call for, and moves
// from it to the library's own sockets.
std::unique_ptr<Bootstrap> open_bootstrap(const gshmem_options_t& options,
                                          const Settings& settings);

gshmem_unique_id_t make_unique_id();

template <class Record>
  requires std::is_trivially_copyable_v<Record>
std::vector<Record> allgather(Bootstrap& bootstrap, const Record& mine) {
  std::vector<Record> all(static_cast<size_t>(bootstrap.size()));
  bootstrap.allgather(&mine, all.data(), sizeof mine);
  return all;
}

// A barrier. If any PE failed, every PE throws the error of the lowest one, as "PE 3: ...".
void agree(Bootstrap& bootstrap, const Outcome& mine);

}  // namespace gshmem::impl
