// write-topology FOLDER: writes what the kernel driver shows under /sys/class/kfd/kfd/topology, as
// FOLDER/MODEL/GPUS for every machine. Node 0 is the CPU. The GPUs have few compute units, since
// the runtime allocates memory for each.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

#include "machine.hpp"

namespace gshmem::mock {
namespace {

namespace fs = std::filesystem;
using Properties = std::vector<std::pair<const char*, uint64_t>>;

std::ofstream create(const fs::path& file) {
  fs::create_directories(file.parent_path());
  std::ofstream stream(file);
  stream.exceptions(std::ios::failbit | std::ios::badbit);
  return stream;
}

void write(const fs::path& file, const Properties& properties) {
  std::ofstream stream = create(file);
  for (const auto& [name, value] : properties) stream << name << ' ' << value << '\n';
}

// The links of one node. A link between GPUs that passes through the CPU is a p2p link.
class Links {
 public:
  Links(fs::path folder, int node) : folder_(std::move(folder)), node_(node) {}

  void add(int to, Link link) {
    if (link == Link::none) return;
    constexpr uint64_t enabled = 1;
    constexpr uint64_t no_atomics = 4 | 8;
    const bool is_xgmi = link == Link::xgmi;
    const bool is_direct = is_xgmi || node_ == 0 || to == 0;
    const std::string index = std::to_string(is_direct ? direct++ : indirect++);
    write(folder_ / (is_direct ? "io_links" : "p2p_links") / index / "properties",
          {{"type", is_xgmi ? 11 : 2},
           {"node_from", node_},
           {"node_to", to},
           {"weight", is_xgmi     ? 15
                      : is_direct ? 20
                                  : 40},
           {"max_bandwidth", 64000},
           {"flags", enabled | (link == Link::pcie_without_atomics ? no_atomics : 0)}});
  }

  int direct = 0;
  int indirect = 0;

 private:
  fs::path folder_;
  int node_;
};

void write_cpu(const fs::path& folder, const Machine& machine) {
  Links links(folder, 0);
  const Link to_gpus = machine.model.has_large_bar ? machine.model.to_host : Link::none;
  for (int gpu = 0; gpu < machine.gpus; ++gpu) links.add(gpu + 1, to_gpus);
  create(folder / "gpu_id") << "0\n";
  create(folder / "name") << '\n';
  write(folder / "properties", {{"cpu_cores_count", 1},
                                {"mem_banks_count", 1},
                                {"io_links_count", links.direct},
                                {"max_engine_clk_ccompute", 2000}});
  write(folder / "mem_banks/0/properties",
        {{"heap_type", 0}, {"size_in_bytes", uint64_t{64} << 30}, {"width", 64}});
}

uint64_t capabilities(const Model& model) {
  constexpr uint64_t doorbells_of_64_bits = 2U << 12U;
  constexpr uint64_t debug_trap = 1U << 15U;
  constexpr uint64_t ecc = 1U << 26U;
  constexpr uint64_t svm = 1U << 27U;
  constexpr uint64_t coherent_host_access = 1U << 28U;
  constexpr uint64_t debug_firmware = 1U << 29U;
  return doorbells_of_64_bits | debug_trap | debug_firmware | (model.is_instinct() ? ecc : 0) |
         (model.has_svm ? svm : 0) | (model.to_host == Link::xgmi ? coherent_host_access : 0);
}

void write_gpu(const fs::path& folder, const Machine& machine, int gpu) {
  const Model& model = machine.model;
  Links links(folder, gpu + 1);
  links.add(0, model.to_host);
  for (int peer = 0; peer < machine.gpus; ++peer) {
    if (peer != gpu) links.add(peer + 1, model.to_peers);
  }
  const bool in_hive = model.to_peers == Link::xgmi;
  const int package = gpu / model.partitions;
  const uint64_t first_simd = 0x80001000U + 0x1000U * gpu;
  create(folder / "gpu_id") << first_gpu_id + gpu << '\n';
  create(folder / "name") << "ip discovery\n";
  write(folder / "properties", {{"simd_count", model.is_instinct() ? 32 : 16},
                                {"mem_banks_count", 1},
                                {"caches_count", 1},
                                {"io_links_count", links.direct},
                                {"p2p_links_count", links.indirect},
                                {"simd_id_base", first_simd},
                                {"max_waves_per_simd", model.is_instinct() ? 8 : 16},
                                {"lds_size_in_kb", 64},
                                {"num_gws", 64},
                                {"wave_front_size", model.is_instinct() ? 64 : 32},
                                {"array_count", 4},
                                {"simd_arrays_per_engine", 1},
                                {"cu_per_simd_array", 2},
                                {"simd_per_cu", model.is_instinct() ? 4 : 2},
                                {"max_slots_scratch_cu", 32},
                                {"gfx_target_version", model.gfx_version},
                                {"vendor_id", 0x1002},
                                {"device_id", model.device_id},
                                {"location_id", (package + 1) * 256 + gpu % model.partitions},
                                {"drm_render_minor", first_render_minor + gpu},
                                {"hive_id", in_hive ? 1 : 0},
                                {"num_sdma_engines", 2},
                                {"num_sdma_xgmi_engines", in_hive ? 6 : 0},
                                {"num_sdma_queues_per_engine", 8},
                                {"num_cp_queues", 24},
                                {"max_engine_clk_fcompute", 2100},
                                {"fw_version", 177},
                                {"sdma_fw_version", 24},
                                {"capability", capabilities(model)},
                                {"unique_id", model.has_unique_id ? 0xa3d0 + package : 0},
                                {"num_xcc", 1}});
  write(folder / "mem_banks/0/properties", {{"heap_type", model.has_large_bar ? 1 : 2},
                                            {"size_in_bytes", gpu_memory_bytes},
                                            {"width", 4096},
                                            {"mem_clk_max", 1300}});
  constexpr uint64_t data_cache_of_gpu = 1 | 8;
  write(folder / "caches/0/properties", {{"processor_id_low", first_simd},
                                         {"level", 1},
                                         {"size", 32},
                                         {"cache_line_size", 128},
                                         {"type", data_cache_of_gpu}});
}

void write_machine(const fs::path& folder, const Machine& machine) {
  create(folder / "generation_id") << "1\n";
  write(folder / "system_properties",
        {{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}});
  write_cpu(folder / "nodes/0", machine);
  for (int gpu = 0; gpu < machine.gpus; ++gpu) {
    write_gpu(folder / "nodes" / std::to_string(gpu + 1), machine, gpu);
  }
}

}  // namespace
}  // namespace gshmem::mock

int main(int count, char** arguments) try {
  using namespace gshmem::mock;
  if (count != 2) throw std::invalid_argument("usage: write-topology FOLDER");
  for (const Model& model : models) {
    for (int gpus = 1; gpus <= max_gpus; ++gpus) {
      write_machine(fs::path(arguments[1]) / model.name / std::to_string(gpus), {model, gpus});
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
