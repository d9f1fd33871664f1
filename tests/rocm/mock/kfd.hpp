// The device files /dev/kfd and /dev/dri/renderD*, and their ioctls and mappings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "machine.hpp"

namespace gshmem::mock {

// A device file is that of a GPU, or this one.
inline constexpr int kfd_device = max_gpus;

int open_device(int device);
std::optional<int> device_of(int descriptor);

// These two throw a Refusal.
void kfd_ioctl(unsigned request, void* arguments);
void* map_device(void* address, size_t bytes, int protection, int flags, uint64_t offset);

}  // namespace gshmem::mock
