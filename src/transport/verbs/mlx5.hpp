// The part of the verbs plugin that exposes queue pairs of an mlx5 NIC to kernels.
#pragma once

#include "transport/gda/direct_nic.hpp"
#include "transport/verbs/directory.hpp"

namespace gshmem::impl::verbs {

// Loads libmlx5, or fails with GSHMEM_ERR_UNSUPPORTED and the reason.
bool is_mlx5(ibv_device& device);

std::shared_ptr<DirectNic> open_mlx5(std::shared_ptr<const Port> port, const Directory& directory);

}  // namespace gshmem::impl::verbs
