// The nodes that the mock can be, and the names that the kernel driver gives their GPUs.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace gshmem::mock {

enum class Link { none, pcie_without_atomics, pcie, xgmi };

struct Model {
  const char* name;
  const char* product;
  uint32_t gfx_version;  // as sysfs has it: 90402 is gfx942
  uint32_t device_id;
  Link to_host = Link::pcie;
  Link to_peers = Link::xgmi;
  bool is_apu = false;
  bool has_large_bar = true;  // the CPU can map all of the GPU's memory
  bool has_svm = true;        // GPUs can use host memory at the CPU's addresses
  bool has_unique_id = true;
  bool has_legacy_ipc = true;  // as AMD's packaged driver has, and the upstream one has not
  int partitions = 1;          // GPUs that share one package's unique id and PCI device

  [[nodiscard]] constexpr bool is_instinct() const { return gfx_version < 100000; }
};

inline constexpr std::array models{
    Model{.name = "mi250x",
          .product = "AMD Instinct MI250X",
          .gfx_version = 90010,
          .device_id = 0x7408,
          .to_host = Link::xgmi},
    Model{.name = "mi300x",
          .product = "AMD Instinct MI300X",
          .gfx_version = 90402,
          .device_id = 0x74a1},
    Model{.name = "mi300x-cpx",
          .product = "AMD Instinct MI300X",
          .gfx_version = 90402,
          .device_id = 0x74a1,
          .partitions = 8},
    Model{.name = "mi300a",
          .product = "AMD Instinct MI300A",
          .gfx_version = 90402,
          .device_id = 0x74a0,
          .to_host = Link::xgmi,
          .is_apu = true},
    Model{.name = "rx7900",
          .product = "AMD Radeon RX 7900 XTX",
          .gfx_version = 110000,
          .device_id = 0x744c,
          .to_peers = Link::none,
          .has_large_bar = false,
          .has_svm = false,
          .has_unique_id = false,
          .has_legacy_ipc = false},
    Model{.name = "rx9070",
          .product = "AMD Radeon RX 9070 XT",
          .gfx_version = 120001,
          .device_id = 0x7550,
          .to_host = Link::pcie_without_atomics,
          .to_peers = Link::pcie_without_atomics,
          .has_svm = false,
          .has_unique_id = false},
};

inline constexpr int max_gpus = 8;
inline constexpr uint64_t gpu_memory_bytes = uint64_t{16} << 30;

// GPUs count from 0 here. These give their ids in ioctls, and their minor numbers in /dev/dri.
inline constexpr uint32_t first_gpu_id = 1000;
inline constexpr int first_render_minor = 128;

struct Machine {
  const Model& model;
  int gpus;
};

// That of this process, which the variables MOCK_KFD_MODEL and MOCK_KFD_GPUS name.
const Machine& machine();

}  // namespace gshmem::mock
