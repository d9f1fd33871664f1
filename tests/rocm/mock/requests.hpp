// The requests of the kernel driver's interface 1.17 that older Linux headers lack.
#pragma once

#include <linux/kfd_ioctl.h>

#include "buffer.hpp"

namespace gshmem::mock {

inline constexpr uint32_t interface_minor_version = 17;

inline constexpr uint32_t extended_coherent_flag = 1U << 24U;
inline constexpr uint32_t coherent_flags =
    KFD_IOC_ALLOC_MEM_FLAGS_COHERENT | KFD_IOC_ALLOC_MEM_FLAGS_UNCACHED | extended_coherent_flag;

inline constexpr unsigned export_dma_buf_request = 0x24;
inline constexpr unsigned runtime_enable_request = 0x25;
// These two are legacy IPC.
inline constexpr unsigned import_handle_request = 0x80;
inline constexpr unsigned export_handle_request = 0x81;

struct ExportDmaBuf {
  uint64_t handle;
  uint32_t flags;
  uint32_t descriptor;
};

struct ExportHandle {
  uint64_t handle;
  Buffer::ShareHandle share_handle;
  uint32_t gpu_id;
  uint32_t flags;
};

struct ImportHandle {
  uint64_t handle;
  uint64_t address;
  uint64_t mmap_offset;
  Buffer::ShareHandle share_handle;
  uint32_t gpu_id;
  uint32_t flags;
};

}  // namespace gshmem::mock
