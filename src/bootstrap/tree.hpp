// Start-up that scales: one small exchange through the launcher connects the PEs in a tree of
// sockets, which carries all the rest.
#pragma once

#include "bootstrap/bootstrap.hpp"

namespace gshmem::impl {

// Collective. Where the sockets cannot be had, behind a firewall say, every PE gets `launcher`
// back.
Bootstrap connect_tree(Bootstrap launcher, const Settings& settings);

}  // namespace gshmem::impl
