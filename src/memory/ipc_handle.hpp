// What is in a gshmem_ipc_handle_t, and the checks on one that arrives.
#pragma once

#include <span>
#include <string>

#include "gpu/sharing.hpp"

namespace gshmem::impl {

// Tells a process from all others, also from a later one with its pid.
struct Exporter {
  uint64_t boot;        // of the host
  uint64_t start_time;  // in ticks since then
  uint32_t namespaces;  // in which the pid and that time hold
  int32_t pid;

  static Exporter mine();
  auto operator<=>(const Exporter&) const = default;
};

struct HandleContents {
  enum Kind : uint8_t { memory, event };
  static constexpr uint8_t current_version = 1;

  // These two keep their place in every version, as the checksum does.
  std::array<char, 6> magic;
  uint8_t version;

  Kind kind;
  Exporter exporter;
  std::array<char, 24> host;  // the start of its name
  GpuUuid gpu;
  uint64_t id;    // of the allocation or the event, within the exporter
  uint64_t time;  // of the export
  uint64_t base;  // the exporter's address of the allocation; 0 for the range (NULL, 0)
  uint64_t allocation_bytes;
  uint64_t offset;
  uint64_t bytes;
  IpcHandle native;
  IpcHandle probe_word;  // with which an importer tests its peer access
  uint64_t checksum;

  // With all that comes before `id` filled in, and the time.
  static HandleContents start(Kind kind, const GpuUuid& gpu);
  [[nodiscard]] gshmem_ipc_handle_t sealed() const;

  // Fails unless the bytes are a whole handle of that kind, from a living process of this host.
  // The host needs no check for a PE of this node, whose container may have a boot id of its own.
  enum Origin { anywhere, this_node };
  static HandleContents read(std::span<const std::byte> received, Kind kind,
                             Origin origin = anywhere);

  // "pid 4711 on node7".
  [[nodiscard]] std::string exporter_name() const;
};

// "GPU 3f2a...", with the UUID as gshmem-info shows it.
std::string gpu_name(const GpuUuid& gpu);

}  // namespace gshmem::impl
