// The ioctls of /dev/kfd.
#include "kfd.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>

#include "allocations.hpp"
#include "events.hpp"
#include "fault.hpp"
#include "page_table.hpp"
#include "queue.hpp"
#include "requests.hpp"

namespace gshmem::mock {
namespace {

Allocations& allocations() { return Allocations::of_process(); }
Events& events() { return Events::of_process(); }
PageTable& page_table() { return PageTable::of_process(); }

void require(bool condition, int code = EINVAL) {
  if (!condition) throw Refusal{code};
}

int gpu_of(uint32_t id) {
  require(id - first_gpu_id < static_cast<uint32_t>(machine().gpus));
  return static_cast<int>(id - first_gpu_id);
}

template <class T>
std::span<T> array_at(uint64_t address, size_t count) {
  return {reinterpret_cast<T*>(address), count};
}

void get_version(kfd_ioctl_get_version_args& request) { request = {1, interface_minor_version}; }

void get_apertures(kfd_ioctl_get_process_apertures_new_args& request) {
  constexpr uint64_t lds = uint64_t{1} << 48U;
  constexpr uint64_t scratch = 2 * lds;
  const uint32_t room = std::exchange(request.num_of_nodes, machine().gpus);
  uint32_t id = first_gpu_id;
  for (auto& entry : array_at<kfd_process_device_apertures>(
           request.kfd_process_device_apertures_ptr, std::min(room, request.num_of_nodes))) {
    entry = {lds, lds + UINT32_MAX, scratch, scratch + UINT32_MAX, 0x10000, lds / 2 - 1, id++, 0};
  }
}

void get_clocks(kfd_ioctl_get_clock_counters_args& request) {
  request.gpu_clock_counter = gpu_clock();
  request.system_clock_freq = 1'000'000'000;
  request.cpu_clock_counter = request.system_clock_counter =
      request.gpu_clock_counter * (1'000'000 / gpu_clock_khz);
}

void set_xnack(kfd_ioctl_set_xnack_mode_args& request) {
  require(request.xnack_enabled <= 0 || machine().model.is_instinct(), EPERM);
  if (request.xnack_enabled >= 0) page_table().retries_faults = request.xnack_enabled != 0;
  request.xnack_enabled = page_table().retries_faults ? 1 : 0;
}

void get_available(kfd_ioctl_get_available_memory_args& request) {
  request.available = allocations().available_bytes(gpu_of(request.gpu_id));
}

void allocate(kfd_ioctl_alloc_memory_of_gpu_args& request) {
  const auto has = [&](uint32_t flag) { return (request.flags & flag) != 0; };
  require(request.size != 0);
  require(machine().model.has_large_bar ||
          !(has(KFD_IOC_ALLOC_MEM_FLAGS_VRAM) && has(KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC)));
  Allocation allocation{gpu_of(request.gpu_id), request.va_addr, request.size, request.flags};
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_USERPTR)) {
    allocation.host_pages = request.mmap_offset;
    // The pages must exist. The runtime's own do, and it has many that it never touches.
    auto* const pages = reinterpret_cast<void*>(allocation.host_pages);
    require(allocation.host_pages == allocation.address ||
                madvise(pages, request.size, MADV_POPULATE_READ) == 0,
            EFAULT);
  } else {
    allocation.buffer.emplace(allocation.gpu, request.size, request.flags);
  }
  request.handle = allocations().add(std::move(allocation));
  request.mmap_offset = Allocations::mmap_offset(request.handle);
}

void release(kfd_ioctl_free_memory_of_gpu_args& request) {
  const uint64_t address = allocations().find(request.handle)->address;
  page_table().unmap(~GpuSet(), address);
  page_table().set_cpu_access(address, false);
  allocations().remove(request.handle);
}

void map(kfd_ioctl_map_memory_to_gpu_args& request) {
  const auto memory = allocations().find(request.handle);
  require(memory->address != 0);
  const auto ids = array_at<uint32_t>(request.device_ids_array_ptr, request.n_devices);
  for (; request.n_success < ids.size(); ++request.n_success) {
    const int gpu = gpu_of(ids[request.n_success]);
    memory->buffer
        ? page_table().map_buffer(gpu, *memory->buffer, 0, memory->address, memory->bytes)
        : page_table().map_host_pages(gpu, memory->host_pages, memory->address, memory->bytes,
                                      (memory->flags & coherent_flags) != 0);
  }
}

void unmap(kfd_ioctl_unmap_memory_from_gpu_args& request) {
  GpuSet gpus;
  for (const uint32_t id : array_at<uint32_t>(request.device_ids_array_ptr, request.n_devices)) {
    gpus.set(gpu_of(id));
  }
  page_table().unmap(gpus, allocations().find(request.handle)->address);
  request.n_success = request.n_devices;
}

// Ranges never migrate, so only their access and coherence matter.
void set_svm_attributes(kfd_ioctl_svm_args& request) {
  require(machine().model.has_svm, EPERM);
  if (request.op != KFD_IOCTL_SVM_OP_SET_ATTR) fault("queries of SVM ranges are not modelled");
  require(request.size != 0);
  require(msync(reinterpret_cast<void*>(request.start_addr), request.size, MS_ASYNC) == 0, EFAULT);
  for (const auto [type, value] : std::span(&request.attrs[0], request.nattr)) {
    if (type == KFD_IOCTL_SVM_ATTR_ACCESS || type == KFD_IOCTL_SVM_ATTR_ACCESS_IN_PLACE ||
        type == KFD_IOCTL_SVM_ATTR_NO_ACCESS) {
      page_table().set_svm_access(gpu_of(value), request.start_addr, request.size,
                                  type != KFD_IOCTL_SVM_ATTR_NO_ACCESS);
    } else if ((type == KFD_IOCTL_SVM_ATTR_SET_FLAGS || type == KFD_IOCTL_SVM_ATTR_CLR_FLAGS) &&
               (value & KFD_IOCTL_SVM_FLAG_COHERENT) != 0) {
      page_table().set_svm_coherence(request.start_addr, request.size,
                                     type == KFD_IOCTL_SVM_ATTR_SET_FLAGS);
    }
  }
}

// Pinned memory cannot be shared.
std::shared_ptr<const Allocation> find_shareable(uint64_t handle) {
  auto allocation = allocations().find(handle);
  require(allocation->buffer.has_value(), EPERM);
  return allocation;
}

uint64_t import(Buffer buffer, uint64_t address) {
  const Buffer::Description found = buffer.description();
  return allocations().add(
      {.gpu = found.gpu, .address = address, .bytes = found.bytes, .buffer = std::move(buffer)});
}

void export_dma_buf(ExportDmaBuf& request) {
  request.descriptor = find_shareable(request.handle)->buffer->to_dma_buf();
}

void describe_dma_buf(kfd_ioctl_get_dmabuf_info_args& request) {
  const auto found = Buffer::from_dma_buf(static_cast<int>(request.dmabuf_fd)).description();
  request.size = found.bytes;
  request.gpu_id = first_gpu_id + found.gpu;
  // The driver does not tell an importer whether the memory is coherent.
  request.flags = found.flags & (KFD_IOC_ALLOC_MEM_FLAGS_VRAM | KFD_IOC_ALLOC_MEM_FLAGS_GTT |
                                 KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC);
  require(std::exchange(request.metadata_size, found.metadata_bytes) >= found.metadata_bytes);
  std::memcpy(reinterpret_cast<void*>(request.metadata_ptr), &found.metadata, found.metadata_bytes);
}

void import_dma_buf(kfd_ioctl_import_dmabuf_args& request) {
  request.handle =
      import(Buffer::from_dma_buf(static_cast<int>(request.dmabuf_fd)), request.va_addr);
}

void export_handle(ExportHandle& request) {
  require(machine().model.has_legacy_ipc);
  const auto allocation = find_shareable(request.handle);
  Buffer::Description description = allocation->buffer->description();
  description.runtime_flags = request.flags;
  allocation->buffer->describe(description);
  request.share_handle = allocation->buffer->to_share_handle();
}

void import_handle(ImportHandle& request) {
  require(machine().model.has_legacy_ipc);
  Buffer buffer = Buffer::from_share_handle(request.share_handle);
  request.flags = buffer.description().runtime_flags;
  request.handle = import(std::move(buffer), request.address);
  request.mmap_offset = Allocations::mmap_offset(request.handle);
}

void add_queue(kfd_ioctl_create_queue_args& request) {
  create_queue(gpu_of(request.gpu_id), request);
}
void remove_queue(kfd_ioctl_destroy_queue_args& request) { destroy_queue(request.queue_id); }

void create_event(kfd_ioctl_create_event_args& request) { events().create(request); }
void destroy_event(kfd_ioctl_destroy_event_args& request) { events().destroy(request.event_id); }
void set_event(kfd_ioctl_set_event_args& request) { events().set(request.event_id); }
void reset_event(kfd_ioctl_reset_event_args& request) { events().reset(request.event_id); }
void wait_for_events(kfd_ioctl_wait_events_args& request) { events().wait(request); }

}  // namespace

void kfd_ioctl(unsigned request, void* arguments) {
  const auto serve = [&]<class Request>(void (*handler)(Request&)) {
    handler(*static_cast<Request*>(arguments));
  };
  // Structs have grown, and their size is part of a request, so only its number counts.
  switch (_IOC_NR(request)) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION): return serve(get_version);
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW): return serve(get_apertures);
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS): return serve(get_clocks);
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE): return serve(set_xnack);
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY): return serve(get_available);
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU): return serve(allocate);
    case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU): return serve(release);
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU): return serve(map);
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): return serve(unmap);
    case _IOC_NR(AMDKFD_IOC_SVM): return serve(set_svm_attributes);
    case export_dma_buf_request: return serve(export_dma_buf);
    case _IOC_NR(AMDKFD_IOC_GET_DMABUF_INFO): return serve(describe_dma_buf);
    case _IOC_NR(AMDKFD_IOC_IMPORT_DMABUF): return serve(import_dma_buf);
    case export_handle_request: return serve(export_handle);
    case import_handle_request: return serve(import_handle);
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE): return serve(add_queue);
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE): return serve(remove_queue);
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT): return serve(create_event);
    case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT): return serve(destroy_event);
    case _IOC_NR(AMDKFD_IOC_SET_EVENT): return serve(set_event);
    case _IOC_NR(AMDKFD_IOC_RESET_EVENT): return serve(reset_event);
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS): return serve(wait_for_events);
    // Only machine code, or a scheduler with priorities, would notice these.
    case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
    case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
    case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
    case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
    case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG):
    case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE):
    case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
    case runtime_enable_request: return;
    default: throw Refusal{EINVAL};
  }
}

}  // namespace gshmem::mock
