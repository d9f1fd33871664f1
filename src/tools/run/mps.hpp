// A private NVIDIA Multi-Process Service, under which the kernels of several processes run on one
// GPU at the same time instead of in time slices.
#pragma once

#include <string>

namespace gshmem::impl::run {

class Mps {
 public:
  // Starts the service and points this process's environment at it.
  explicit Mps(int pes);
  Mps(const Mps&) = delete;
  Mps& operator=(const Mps&) = delete;
  ~Mps();

 private:
  void remove_folder() const;

  std::string folder_;
};

}  // namespace gshmem::impl::run
