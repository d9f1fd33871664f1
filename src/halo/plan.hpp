// A halo plan: its pattern, its buffers in host or GPU memory, and the exchange in progress.
#pragma once

#include "halo/gpu_exchanger.hpp"
#include "halo/host_exchanger.hpp"
#include "halo/shadows.hpp"

namespace gshmem::impl::halo {

// What a call of the C API asks for.
struct Order {
  const gshmem_field_t* fields;
  size_t n_fields;
  std::optional<gshmem_reduce_op_t> op;  // empty for an exchange
  std::optional<gshmem_stream_t> stream;
};

class Plan {
 public:
  // Collective. It is called only if the plan needs a GPU.
  using OpenGpu = std::function<std::pair<const GpuTeam*, GpuCommons>()>;

  // Collective.
  Plan(const Members& team, Pattern pattern, GivenFields samples, const OpenGpu& open_gpu);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() = default;

  // The phase is `start` or `both`.
  void run(const Order& order, HaloPhase phase);
  void wait(std::optional<gshmem_stream_t> stream);

  [[nodiscard]] bool is_started() const { return started_ != Started::no; }
  // Of the last exchange.
  [[nodiscard]] size_t bytes_sent() const;
  // Fails unless the buffers are in GPU memory.
  [[nodiscard]] const GpuExchanger& gpu() const;
  // Lets go of the neighbours' GPU memory.
  void detach() noexcept;

 private:
  enum class Started { no, by_host, on_stream };

  void prepare(const Order& order);
  void find_addresses(HaloField& field, bool is_on_stream);
  void run_round(HaloPhase phase, std::optional<gshmem_stream_t> stream);
  void end_on_host(HaloPhase phase);
  template <class Steps>
  void or_fail_job(Steps steps);

  const Members& team_;
  Pattern pattern_;
  size_t capacity_ = 0;  // of the buffers, in bytes for each cell
  std::optional<HostExchanger> host_;
  std::optional<GpuExchanger> gpu_;
  std::optional<Shadows> shadows_;

  Started started_ = Started::no;
  HaloCall call_{};
  std::vector<HaloField> fields_;
  std::vector<HaloField> round_;
  bool has_shadows_ = false;
};

}  // namespace gshmem::impl::halo
