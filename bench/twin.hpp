// What the comparisons of collectives with MPI's and NCCL's share: the calls, their data, and the
// table of speed-ups. C++17.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <gshmem/detail/compiler.hpp>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "suite.hpp"
#include "support/text.hpp"

namespace gshmem::bench {

enum class Collective : uint8_t { barrier, sum, collect, reduce_scatter, alltoall, broadcast };

constexpr std::array<std::pair<Collective, const char*>, 5> collectives_with_data{
    {{Collective::sum, "sum"},
     {Collective::collect, "collect"},
     {Collective::reduce_scatter, "reduce_scatter"},
     {Collective::alltoall, "alltoall"},
     {Collective::broadcast, "broadcast"}}};

inline std::vector<size_t> collective_sizes() {
  constexpr size_t kib = 1024;
  constexpr size_t mib = kib * kib;
  return {8, 64, 512, 4 * kib, 32 * kib, 256 * kib, 2 * mib, 16 * mib, 64 * mib};
}

// One PE's view of a call on elements of type T. Its size is that of the whole array, with at
// least one element for each PE where it has a block for each. The root of a broadcast is PE 0.
template <class T>
struct Workload {
  Workload(Collective collective, size_t bytes, int my_pe, int pes)
      : kind(collective),
        me(my_pe),
        n_pes(pes),
        count(std::max<size_t>(bytes / sizeof(T) / (gathers() || scatters() ? pes : 1), 1)) {}

  [[nodiscard]] bool gathers() const {
    return kind == Collective::collect || kind == Collective::alltoall;
  }
  [[nodiscard]] bool scatters() const {
    return kind == Collective::reduce_scatter || kind == Collective::alltoall;
  }
  [[nodiscard]] size_t source_count() const { return count * (scatters() ? n_pes : 1); }
  [[nodiscard]] size_t dest_count() const { return count * (gathers() ? n_pes : 1); }

  // Small integers, whose sums are exact in any order. Those of a float suit 128 PEs.
  [[nodiscard]] GSHMEM_HOST_DEVICE T input(int pe, size_t i) const {
    return static_cast<T>((phase(i) * n_pes) + pe);
  }

  [[nodiscard]] GSHMEM_HOST_DEVICE T output(size_t i) const {
    const size_t mine = me * count;
    switch (kind) {
      case Collective::sum: return total(i);
      case Collective::reduce_scatter: return total(mine + i);
      case Collective::collect: return input(static_cast<int>(i / count), i % count);
      case Collective::alltoall: return input(static_cast<int>(i / count), mine + (i % count));
      default: return input(0, i);
    }
  }

  Collective kind;
  int me;
  int n_pes;
  size_t count;        // of the array, or of one PE's block
  uint64_t batch = 0;  // changes the data, so that stale data cannot pass a check

 private:
  [[nodiscard]] GSHMEM_HOST_DEVICE size_t phase(size_t i) const { return (i + batch) % 1021; }
  [[nodiscard]] GSHMEM_HOST_DEVICE T total(size_t i) const {
    const size_t sum_of_pes = n_pes * (n_pes - size_t{1}) / 2;
    return static_cast<T>((phase(i) * n_pes * n_pes) + sum_of_pes);
  }
};

// A row has both libraries' times. What follows the last underscore of a case's name is its kind of
// buffer, and the table ends with a summary of each kind.
class SpeedUps final : public Table {
 public:
  explicit SpeedUps(std::string peer) : peer_(std::move(peer)) {}

  void begin(bool csv, int n_pes) override {
    csv_ = csv;
    n_pes_ = n_pes;
    if (csv_) return (void)std::puts("case,pes,bytes,gshmem_ns,peer_ns,speed_up");
    std::printf("%-32s %4s %8s %12s %12s %9s\n", "case", "PEs", "size", "gshmem, us",
                (peer_ + ", us").c_str(), "speed-up");
  }

  void add_row(const std::string& name, size_t bytes, const Result& result) override {
    const double speed_up = result.peer_value / result.value;
    if (const size_t last = name.rfind('_'); last != std::string::npos) {
      by_buffer_[name.substr(last + 1)].push_back(speed_up);
    }
    if (csv_) {
      std::printf("%s,%d,%zu,%.0f,%.0f,%.3f\n", name.c_str(), n_pes_, bytes, result.value,
                  result.peer_value, speed_up);
    } else {
      std::printf("%-32s %4d %8s %12.2f %12.2f %8.2fx\n", name.c_str(), n_pes_,
                  bytes > 0 ? impl::size_text(bytes).c_str() : "-", result.value / 1e3,
                  result.peer_value / 1e3, speed_up);
    }
  }

  void end() override {
    if (csv_) return;
    for (const auto& [buffer, speed_ups] : by_buffer_) {
      double logarithms = 0;
      for (const double speed_up : speed_ups) logarithms += std::log(speed_up);
      std::printf("%s buffers: geometric mean %.2fx, lowest %.2fx\n", buffer.c_str(),
                  std::exp(logarithms / static_cast<double>(speed_ups.size())),
                  *std::min_element(speed_ups.begin(), speed_ups.end()));
    }
  }

 private:
  std::string peer_;
  bool csv_ = false;
  int n_pes_ = 0;
  std::map<std::string, std::vector<double>> by_buffer_;
};

}  // namespace gshmem::bench
