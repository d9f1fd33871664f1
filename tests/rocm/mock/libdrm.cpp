// The part of libdrm that the HSA runtime uses: to name a GPU, and to map buffers at addresses of
// its own choice, as virtual memory management does.
#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "allocations.hpp"
#include "fault.hpp"
#include "interpose.hpp"
#include "kfd.hpp"
#include "page_table.hpp"
#include "queue.hpp"

struct amdgpu_device {
  int gpu;
  gshmem::impl::Descriptor file;
};

// A buffer as one GPU has imported it.
struct amdgpu_bo {
  int gpu;
  uint64_t handle;
  void* for_cpu = nullptr;

  [[nodiscard]] auto allocation() const {
    return gshmem::mock::Allocations::of_process().find(handle);
  }
};

namespace gshmem::mock {
namespace {

template <class Call>
int status_of(Call call) {
  try {
    call();
    return 0;
  } catch (const Refusal& refusal) {
    return -refusal.code;
  }
}

}  // namespace

GSHMEM_INTERPOSED int drmOpenRender(int minor) { return open_device(minor - first_render_minor); }
GSHMEM_INTERPOSED int drmClose(int fd) { return close(fd); }

GSHMEM_INTERPOSED int drmCommandWriteRead(int /*fd*/, unsigned long command, void* data,
                                          unsigned long /*size*/) {
  if (command != DRM_AMDGPU_GEM_MMAP) fault("unknown DRM command ", command);
  auto& request = *static_cast<drm_amdgpu_gem_mmap*>(data);
  request.out.addr_ptr = Allocations::mmap_offset(request.in.handle);
  return 0;
}

GSHMEM_INTERPOSED int amdgpu_device_initialize(int fd, uint32_t* major_version,
                                               uint32_t* minor_version,
                                               amdgpu_device_handle* device_handle) {
  const std::optional<int> gpu = device_of(fd);
  if (!gpu) return -EBADF;
  *major_version = 3;
  *minor_version = 61;
  *device_handle = new amdgpu_device{*gpu, impl::Descriptor(open_device(*gpu))};
  return 0;
}

GSHMEM_INTERPOSED int amdgpu_device_deinitialize(amdgpu_device_handle device_handle) {
  delete device_handle;
  return 0;
}

GSHMEM_INTERPOSED int amdgpu_device_get_fd(amdgpu_device_handle device_handle) {
  return device_handle->file.get();
}

GSHMEM_INTERPOSED const char* amdgpu_get_marketing_name(amdgpu_device_handle /*dev*/) {
  return machine().model.product;
}

GSHMEM_INTERPOSED int amdgpu_query_gpu_info(amdgpu_device_handle /*dev*/, amdgpu_gpu_info* info) {
  const Model& model = machine().model;
  *info = {};
  info->asic_id = model.device_id;
  constexpr uint32_t family_of_gfx11 = 145;  // newer than the header
  info->family_id = model.is_instinct() ? AMDGPU_FAMILY_AI : family_of_gfx11;
  info->ids_flags = model.is_apu ? AMDGPU_IDS_FLAGS_FUSION : 0;
  info->gpu_counter_freq = gpu_clock_khz;
  return 0;
}

GSHMEM_INTERPOSED int amdgpu_bo_import(amdgpu_device_handle dev, amdgpu_bo_handle_type type,
                                       uint32_t shared_handle, amdgpu_bo_import_result* output) {
  if (type != amdgpu_bo_handle_type_dma_buf_fd) fault("unknown kind of buffer to import");
  return status_of([&] {
    Buffer buffer = Buffer::from_dma_buf(static_cast<int>(shared_handle));
    output->alloc_size = buffer.description().bytes;
    const uint64_t handle =
        Allocations::of_process().add({.bytes = output->alloc_size, .buffer = std::move(buffer)});
    output->buf_handle = new amdgpu_bo{dev->gpu, handle};
  });
}

GSHMEM_INTERPOSED int amdgpu_bo_export(amdgpu_bo_handle buf_handle, amdgpu_bo_handle_type type,
                                       uint32_t* shared_handle) {
  return status_of([&] {
    *shared_handle = type == amdgpu_bo_handle_type_dma_buf_fd
                         ? buf_handle->allocation()->buffer->to_dma_buf()
                         : buf_handle->handle;
  });
}

GSHMEM_INTERPOSED int amdgpu_bo_free(amdgpu_bo_handle buf_handle) {
  const std::unique_ptr<amdgpu_bo> owned(buf_handle);
  return status_of([&] {
    if (owned->for_cpu != nullptr) {
      PageTable::of_process().set_cpu_access(reinterpret_cast<uint64_t>(owned->for_cpu), false);
      munmap(owned->for_cpu, owned->allocation()->bytes);
    }
    Allocations::of_process().remove(owned->handle);
  });
}

GSHMEM_INTERPOSED int amdgpu_bo_cpu_map(amdgpu_bo_handle buf_handle, void** cpu) {
  return status_of([&] {
    *cpu = buf_handle->for_cpu =
        map_device(nullptr, buf_handle->allocation()->bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                   Allocations::mmap_offset(buf_handle->handle));
  });
}

GSHMEM_INTERPOSED int amdgpu_bo_va_op(amdgpu_bo_handle bo, uint64_t offset, uint64_t size,
                                      uint64_t addr, uint64_t /*flags*/, uint32_t ops) {
  PageTable& table = PageTable::of_process();
  return status_of([&] {
    ops == AMDGPU_VA_OP_MAP
        ? table.map_buffer(bo->gpu, *bo->allocation()->buffer, offset, addr, size)
        : table.unmap(GpuSet().set(bo->gpu), addr);
  });
}

GSHMEM_INTERPOSED int amdgpu_bo_query_info(amdgpu_bo_handle buf_handle, amdgpu_bo_info* info) {
  return status_of([&] {
    const Buffer::Description found = buf_handle->allocation()->buffer->description();
    *info = {};
    info->alloc_size = found.bytes;
    info->metadata.size_metadata = found.metadata_bytes;
    std::memcpy(info->metadata.umd_metadata, &found.metadata, sizeof found.metadata);
  });
}

GSHMEM_INTERPOSED int amdgpu_bo_set_metadata(amdgpu_bo_handle buf_handle,
                                             amdgpu_bo_metadata* info) {
  return status_of([&] {
    const auto allocation = buf_handle->allocation();
    Buffer::Description description = allocation->buffer->description();
    description.metadata_bytes = info->size_metadata;
    std::memcpy(&description.metadata, info->umd_metadata, sizeof description.metadata);
    allocation->buffer->describe(description);
  });
}

}  // namespace gshmem::mock
