#include "memory/ipc.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "support/error.hpp"

namespace gshmem::impl {
namespace {

using detail::address_of;

// A driver may advertise peer access that an IOMMU or a PCIe switch then breaks. The application's
// memory cannot show that, since its contents are unknown and not ours to change. So each handle
// also names a probe word of known value on its GPU.
constexpr uint64_t probe_value = 0x6773'686d'656d'2a01;
constexpr std::chrono::seconds probe_limit{10};
std::mutex probe_mutex;

// What went wrong. Empty if access works.
std::string probe(Sharing& gpu, const IpcHandle& exported) {
  void* word = gpu.import_memory(exported);
  std::optional<uint64_t> seen;
  try {
    seen = gpu.read_word(word, probe_limit);
  } catch (const std::exception&) {
    gpu.close_import(word);
    throw;
  }
  // Closing would wait for the read.
  if (!seen) return concat("did not end within ", probe_limit.count(), " s");
  gpu.close_import(word);
  return *seen == probe_value ? "" : "gave wrong data";
}

// This process's probe word on the GPU. Zeros if there is no memory for one.
IpcHandle export_probe_word(Sharing& gpu) {
  static auto& words = *new std::map<Sharing*, IpcHandle>;  // exit handlers may still export
  const std::scoped_lock lock(probe_mutex);
  const auto [entry, is_new] = words.try_emplace(&gpu);
  IpcHandle& exported = entry->second;
  if (is_new) attempt([&] { exported = gpu.export_memory(gpu.allocate_word(probe_value)); });
  return exported;
}

// Fails unless `gpu` can read the exporter's probe word in time. Each pair of GPUs is probed once.
void verify_peer_access(Sharing& gpu, const HandleContents& handle) {
  if (handle.gpu == gpu.uuid() || handle.probe_word == IpcHandle{}) return;
  static auto& faults = *new std::map<std::pair<Sharing*, GpuUuid>, std::string>;
  const std::scoped_lock lock(probe_mutex);
  const std::pair link(&gpu, handle.gpu);
  if (!faults.contains(link)) faults.emplace(link, probe(gpu, handle.probe_word));
  if (faults[link].empty()) return;
  fail(GSHMEM_ERR_GPU, "peer access is advertised but does not work: a test read ", faults[link],
       "; check the IOMMU and PCIe ACS settings");
}

struct IpcMapping {
  Sharing& gpu;
  HandleContents source;
  char* start = nullptr;
  size_t imports = 1;
  bool revoked = false;
};

// The process's mappings, which the runtimes want opened once each. Their imports own them.
class MappingTable {
 public:
  static MappingTable& of_process() {
    static auto* table = new MappingTable;  // exit handlers may still close imports
    return *table;
  }

  IpcMapping* acquire(Sharing& gpu, const HandleContents& handle) {
    const std::scoped_lock lock(mutex_);
    revoke_replaced(handle);
    const Key key = key_of(gpu, handle);
    if (const auto known = open_.find(key); known != open_.end()) {
      ++known->second->imports;
      return known->second;
    }
    verify_peer_access(gpu, handle);
    auto mapping = std::make_unique<IpcMapping>(IpcMapping{gpu, handle});
    mapping->start = static_cast<char*>(gpu.import_memory(handle.native));
    open_.emplace(key, mapping.get());
    return mapping.release();
  }

  void release(IpcMapping* mapping) {
    const std::scoped_lock lock(mutex_);
    if (--mapping->imports > 0) return;
    if (!mapping->revoked) close(*mapping);
    delete mapping;
  }

  bool holds(const void* address) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(open_, [&](const auto& entry) {
      return address_of(address) - address_of(entry.second->start) <
             entry.second->source.allocation_bytes;
    });
  }

 private:
  using Key = std::tuple<Exporter, uint64_t, uintptr_t>;

  static Key key_of(const Sharing& gpu, const HandleContents& handle) {
    return {handle.exporter, handle.id, address_of(&gpu)};
  }

  void close(IpcMapping& mapping) {
    open_.erase(key_of(mapping.gpu, mapping.source));
    mapping.gpu.close_import(mapping.start);
  }

  // Of two allocations with an address in common, the one exported first has been freed. Its
  // mapping pins that memory, and CUDA refuses to open the other one beside it.
  void revoke_replaced(const HandleContents& handle) {
    auto next = open_.lower_bound({handle.exporter, 0, 0});
    while (next != open_.end() && next->second->source.exporter == handle.exporter) {
      IpcMapping& mapping = *next++->second;
      const HandleContents& old = mapping.source;
      if (old.id == handle.id || old.base >= handle.base + handle.allocation_bytes ||
          handle.base >= old.base + old.allocation_bytes) {
        continue;
      }
      if (old.time > handle.time) fail(GSHMEM_ERR_ARGUMENT, "the exporter has freed that memory");
      mapping.revoked = true;
      close(mapping);
    }
  }

  std::mutex mutex_;
  std::map<Key, IpcMapping*> open_;
};

const char* why_not_exportable(GpuAllocation::Kind kind) {
  switch (kind) {
    case GpuAllocation::managed: return "managed memory (hipMallocManaged, cudaMallocManaged)";
    case GpuAllocation::stream_ordered:
      return "stream-ordered memory (hipMallocAsync, cudaMallocAsync)";
    case GpuAllocation::vmm:
      return "VMM memory (hipMemCreate, cuMemCreate, hipMallocAsync on ROCm 7, or gshmem's own GPU "
             "heap, which gshmem_ptr() reaches)";
    default: return "GPU memory that no allocation call returned, such as a __device__ variable";
  }
}

GpuAllocation exportable_allocation(const Sharing& gpu, const void* address, size_t bytes) {
  const GpuAllocation found = gpu.inspect(address);
  if (found.kind == GpuAllocation::host) {
    fail(GSHMEM_ERR_ARGUMENT, address, " is host memory, or GPU memory that has been freed");
  }
  if (MappingTable::of_process().holds(address)) {
    fail(GSHMEM_ERR_ARGUMENT, address, " is imported memory; pass on its owner's handle instead");
  }
  if (found.kind != GpuAllocation::plain) {
    fail(GSHMEM_ERR_UNSUPPORTED, address, " is ", why_not_exportable(found.kind),
         "; only memory from hipMalloc or cudaMalloc can be exported");
  }
  if (const size_t room = address_of(found.base) + found.bytes - address_of(address);
      bytes > room) {
    fail(GSHMEM_ERR_ARGUMENT, "the ", bytes, " bytes at ", address,
         " run over the end of their allocation, which comes after ", room);
  }
  return found;
}

// The runtimes refuse to import within the exporting process.
char* own_allocation(Sharing& gpu, const HandleContents& handle) {
  const GpuAllocation found = gpu.inspect(reinterpret_cast<const void*>(handle.base));
  if (found.kind != GpuAllocation::plain || found.id != handle.id) {
    fail(GSHMEM_ERR_ARGUMENT, "the exporter has freed that memory");
  }
  if (found.gpu != &gpu) gpu.enable_access_to(*found.gpu);
  return found.base;
}

}  // namespace

gshmem_ipc_handle_t export_range(Sharing& gpu, const void* address, size_t bytes) {
  const GpuAllocation allocation = exportable_allocation(gpu, address, bytes);
  HandleContents handle = HandleContents::start(HandleContents::memory, allocation.gpu->uuid());
  handle.id = allocation.id;
  handle.base = address_of(allocation.base);
  handle.allocation_bytes = allocation.bytes;
  handle.offset = address_of(address) - handle.base;
  handle.bytes = bytes;
  handle.native = allocation.gpu->export_memory(allocation.base);
  handle.probe_word = export_probe_word(*allocation.gpu);
  return handle.sealed();
}

Import::Import(Sharing& gpu, const HandleContents& handle) {
  const Outcome failure = attempt([&] {
    if (handle.exporter != Exporter::mine()) {
      IpcMapping* mapping = MappingTable::of_process().acquire(gpu, handle);
      mapping_.reset(mapping, [](auto* held) { MappingTable::of_process().release(held); });
      address_ = mapping->start + handle.offset;
    } else {
      address_ = own_allocation(gpu, handle) + handle.offset;
    }
  });
  if (failure) {
    fail(failure->status(), "importing from ", gpu_name(handle.gpu), " of ", handle.exporter_name(),
         " to ", gpu_name(gpu.uuid()), ": ", failure->what());
  }
}

}  // namespace gshmem::impl
