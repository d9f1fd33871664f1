// A hardware queue of the library's own, on which it dispatches its kernels without HIP.
//
// HIP spreads all streams over four hardware queues for each priority, and later versions ignore
// priorities. A stream with a CU mask has a queue to itself, but waits for the null stream. So any
// stream of HIP's can end up behind a kernel that is waiting for it.
#pragma once

#include <hsa/hsa_ven_amd_loader.h>

#include <chrono>
#include <cstring>
#include <set>

#include "gpu/driver.hpp"
#include "gpu/plugin/hip/hsa.hpp"
#include "gpu/plugin/kernels.hpp"

namespace gshmem::impl::hsa {

// Thread-safe. Kernels run in order, and each starts and ends with a fence at system scope.
class Queue {
 public:
  // Dispatches are numbered from 1.
  using Ticket = uint64_t;

  Queue(const Device& device, Gpu& gpu) : device_(device) {
    const hsa_agent_t agent = agent_of(gpu);
    for (const void* kernel : Kernels::all()) code_.push_back(find_code(gpu, agent, kernel));
    try {
      open(agent);
      const std::scoped_lock lock(registry().mutex);
      registry().queues.insert(this);
    } catch (const std::exception&) {
      close();
      throw;
    }
  }
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() {
    std::unique_lock lock(registry().mutex);
    registry().queues.erase(this);
    lock.unlock();
    // A queue that hangs, or whose runtime has gone, stays.
    attempt([&] {
      wait(last());
      close();
    });
  }

  // HIP waits for its own streams before it frees memory, but knows nothing of these queues.
  static void synchronize_all() noexcept {
    const std::scoped_lock lock(registry().mutex);
    for (const Queue* queue : registry().queues) attempt([&] { queue->wait(queue->last()); });
  }

  Ticket dispatch(const detail::Handle& handle, const Task& task, Kernels::Geometry geometry) {
    const std::scoped_lock lock(mutex_);
    const Ticket ticket = last() + 1;
    wait(ticket > depth ? ticket - depth : 0);
    char* arguments = arguments_ + ticket % depth * argument_bytes;
    write_arguments(arguments, handle, task, geometry);
    GSHMEM_HSA(hsa_signal_store_relaxed)(signal_of(ticket), 1);
    submit(code_[task.index()], geometry, arguments, signal_of(ticket));
    return last_ = ticket;
  }

  [[nodiscard]] Ticket last() const { return last_; }

  // A signal that serves a later dispatch by now only makes the answer late.
  [[nodiscard]] bool is_done(Ticket ticket) const {
    check_health();
    return ticket == 0 || last() - ticket >= depth ||
           GSHMEM_HSA(hsa_signal_load_scacquire)(signal_of(ticket)) < 1;
  }

  void wait(Ticket ticket) const {
    if (is_done(ticket)) return;
    using Clock = std::chrono::steady_clock;
    constexpr uint64_t ticks_between_checks = 10'000'000;
    const Clock::time_point sleep_from = Clock::now() + std::chrono::microseconds(200);
    while (!is_done(ticket)) {
      if (Clock::now() < sleep_from) continue;
      GSHMEM_HSA(hsa_signal_wait_scacquire)(signal_of(ticket), HSA_SIGNAL_CONDITION_LT, 1,
                                            ticks_between_checks, HSA_WAIT_STATE_BLOCKED);
    }
  }

 private:
  // The most dispatches in flight. The ring has room for twice as many.
  static constexpr size_t depth = 32;

  struct Code {
    uint64_t object;
    uint32_t group_bytes;
    uint32_t private_bytes;
  };

  // What follows a kernel's own arguments from code object version 5 on: see "Code Object V5
  // Metadata" in LLVM's AMDGPU guide. Earlier versions have fields here that HIP code never reads.
  struct ImplicitArguments {
    uint32_t block_count[3];
    uint16_t group_size[3];
    uint16_t remainder[3];
    uint64_t reserved[2];
    uint64_t global_offset[3];
    uint16_t grid_dimensions;
    char unused[190];
  };
  static_assert(sizeof(ImplicitArguments) == 256);
  static constexpr size_t argument_bytes =
      detail::round_up(sizeof(detail::Handle) + sizeof(Task) + sizeof(ImplicitArguments), 256);

  struct Registry {
    std::mutex mutex;
    std::set<const Queue*> queues;
  };
  static Registry& registry() {
    static auto* all = new Registry;  // exit handlers may still finalize a job
    return *all;
  }

  // Among the code that HIP has loaded for the GPU.
  static Code find_code(Gpu& gpu, hsa_agent_t agent, const void* kernel) {
    const char* name = nullptr;
    const auto ask = [&] {
      name = hipKernelNameRefByPtr(kernel, nullptr);
      return name != nullptr ? hipSuccess : hipErrorInvalidDeviceFunction;
    };
    impl::check(gpu.run(ask), "find the library's kernels");
    const std::string descriptor = concat(name, ".kd");

    hsa_ven_amd_loader_1_03_pfn_t loader{};
    check(GSHMEM_HSA(hsa_system_get_major_extension_table)(HSA_EXTENSION_AMD_LOADER, 1,
                                                           sizeof loader, &loader),
          "find the library's kernels");
    // The loader holds its lock during a visit, so no executable goes away under it.
    struct Search {
      const char* name;
      hsa_agent_t agent;
      hsa_executable_symbol_t symbol;
    } search{descriptor.c_str(), agent, {}};
    const auto visit = [](hsa_executable_t executable, void* data) {
      auto& wanted = *static_cast<Search*>(data);
      const hsa_status_t status = GSHMEM_HSA(hsa_executable_get_symbol_by_name)(
          executable, wanted.name, &wanted.agent, &wanted.symbol);
      return status == HSA_STATUS_SUCCESS ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
    };
    if (loader.hsa_ven_amd_loader_iterate_executables(visit, &search) != HSA_STATUS_INFO_BREAK) {
      fail(GSHMEM_ERR_GPU, "HIP has not loaded the kernel ", name);
    }

    const auto get = [&](hsa_executable_symbol_info_t what, void* value) {
      check(GSHMEM_HSA(hsa_executable_symbol_get_info)(search.symbol, what, value),
            "find the library's kernels");
    };
    Code code{};
    get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &code.object);
    get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &code.group_bytes);
    get(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, &code.private_bytes);
    return code;
  }

  static hsa_region_t argument_region(hsa_agent_t agent) {
    for (const auto region : list<hsa_region_t>(GSHMEM_HSA(hsa_agent_iterate_regions), agent)) {
      uint32_t flags = 0;
      (void)GSHMEM_HSA(hsa_region_get_info)(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags);
      if ((flags & HSA_REGION_GLOBAL_FLAG_KERNARG) != 0) return region;
    }
    fail(GSHMEM_ERR_GPU, "the GPU has no memory for the arguments of kernels");
  }

  void open(hsa_agent_t agent) {
    constexpr const char* what = "make a hardware queue";
    void* arguments = nullptr;
    check(
        GSHMEM_HSA(hsa_memory_allocate)(argument_region(agent), depth * argument_bytes, &arguments),
        what);
    arguments_ = static_cast<char*>(arguments);
    for (hsa_signal_t& signal : signals_) {
      check(GSHMEM_HSA(hsa_signal_create)(0, 0, nullptr, &signal), what);
    }
    const auto note_fault = [](hsa_status_t status, hsa_queue_t* /*ring*/, void* self) {
      static_cast<Queue*>(self)->fault_ = status;
    };
    check(GSHMEM_HSA(hsa_queue_create)(agent, 2 * depth, HSA_QUEUE_TYPE_MULTI, note_fault, this,
                                       UINT32_MAX, UINT32_MAX, &ring_),
          what);
    (void)GSHMEM_HSA(hsa_amd_queue_set_priority)(ring_, HSA_AMD_QUEUE_PRIORITY_HIGH);
  }

  void close() {
    if (ring_ != nullptr) GSHMEM_HSA(hsa_queue_destroy)(ring_);
    for (const hsa_signal_t signal : signals_) {
      if (signal.handle != 0) GSHMEM_HSA(hsa_signal_destroy)(signal);
    }
    if (arguments_ != nullptr) GSHMEM_HSA(hsa_memory_free)(arguments_);
  }

  void check_health() const {
    if (runtime_is_exiting) impl::check(hipErrorDeinitialized, "use the GPU");
    if (device_.is_abandoned()) impl::check(hipErrorLaunchTimeOut, "use the GPU");
    check(fault_, "run the library's kernel");
  }

  [[nodiscard]] hsa_signal_t signal_of(Ticket ticket) const { return signals_[ticket % depth]; }

  static void write_arguments(char* arguments, const detail::Handle& handle, const Task& task,
                              Kernels::Geometry geometry) {
    size_t end = 0;
    const auto append = [&](const auto& argument) {
      end = detail::round_up(end, alignof(decltype(argument)));
      std::memcpy(arguments + end, &argument, sizeof argument);
      end += sizeof argument;
    };
    append(handle);
    std::visit(append, task);
    const auto threads = static_cast<uint16_t>(geometry.threads);
    append(ImplicitArguments{{geometry.blocks, 1, 1}, {threads, 1, 1}, {}, {}, {}, 1, {}});
  }

  void submit(const Code& code, Kernels::Geometry geometry, void* arguments, hsa_signal_t done) {
    const uint64_t index = GSHMEM_HSA(hsa_queue_add_write_index_relaxed)(ring_, 1);
    auto& packet =
        static_cast<hsa_kernel_dispatch_packet_t*>(ring_->base_address)[index % ring_->size];
    packet.workgroup_size_x = static_cast<uint16_t>(geometry.threads);
    packet.workgroup_size_y = packet.workgroup_size_z = 1;
    packet.reserved0 = 0;
    packet.grid_size_x = geometry.blocks * geometry.threads;
    packet.grid_size_y = packet.grid_size_z = 1;
    packet.private_segment_size = code.private_bytes;
    packet.group_segment_size = code.group_bytes;
    packet.kernel_object = code.object;
    packet.kernarg_address = arguments;
    packet.reserved2 = 0;
    packet.completion_signal = done;

    // The header and the number of dimensions go last, and hand the packet over.
    constexpr uint32_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH << HSA_PACKET_HEADER_TYPE |
                                1 << HSA_PACKET_HEADER_BARRIER |
                                HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                                HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
    constexpr uint32_t setup = 1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS;
    __atomic_store_n(reinterpret_cast<uint32_t*>(&packet), header | setup << 16, __ATOMIC_RELEASE);
    GSHMEM_HSA(hsa_signal_store_screlease)(ring_->doorbell_signal,
                                           static_cast<hsa_signal_value_t>(index));
  }

  const Device& device_;
  std::vector<Code> code_;  // by the index in Task
  hsa_queue_t* ring_ = nullptr;
  std::atomic<hsa_status_t> fault_ = HSA_STATUS_SUCCESS;

  // A dispatch has one of each until the one `depth` after it.
  char* arguments_ = nullptr;
  std::array<hsa_signal_t, depth> signals_{};

  std::mutex mutex_;  // for dispatches
  std::atomic<Ticket> last_ = 0;
};

}  // namespace gshmem::impl::hsa
