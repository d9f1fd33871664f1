// Starting under a launcher that sets variables but offers no exchange.
#pragma once

#include <string>

#include "bootstrap/bootstrap.hpp"

namespace gshmem::impl {

// What those variables say.
struct Launch {
  int rank;
  int size;
  std::string name;  // the same on all PEs, and different from that of any other running launch
  bool is_on_one_host;
  std::string first_host;  // that of PE 0, or empty
};

Bootstrap open_rendezvous(const Launch& launch, const Settings& settings);

}  // namespace gshmem::impl
