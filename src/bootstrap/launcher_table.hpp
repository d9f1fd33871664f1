// The launchers that gshmem knows, and what their variables say.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "bootstrap/rendezvous.hpp"

namespace gshmem::impl {

struct Launcher {
  // How to speak to it, as a value of GSHMEM_BOOTSTRAP. Empty if it offers no exchange, or none
  // that gshmem knows.
  std::string_view protocol;
  const char* name;
  const char* marker;  // set in every process that it starts

  // The names of variables. Any may be "".
  const char* rank;
  const char* size;
  std::array<const char*, 3> job;  // together they tell one launch from another

  // For a rendezvous, which needs `size` and `job`.
  bool has_rendezvous = false;
  const char* local_size = "";
  const char* host_count = "";
  const char* hosts = "";  // PE 0's comes first

  const char* remedy = "use a launcher with PMIx or PMI-1";
  bool starts_mpi = true;

  [[nodiscard]] bool is_present() const;
  [[nodiscard]] std::optional<int> job_size() const;
  [[nodiscard]] std::string job_name() const;
  // Whether it has Cray's PMI, which only the site's library speaks.
  [[nodiscard]] bool has_pmi2() const;
  // Empty unless the variables allow a rendezvous.
  [[nodiscard]] std::optional<Launch> launch() const;
};

// Launchers start each other, and variables are inherited, so the likeliest to be innermost are
// first.
std::span<const Launcher> known_launchers();

}  // namespace gshmem::impl
