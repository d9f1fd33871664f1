// Finite elements on an unstructured mesh, on the CPU. One plan serves both directions: it sums the
// ghosts' residuals into their owners, and sends the owners' values back.
#include "driver.hpp"

namespace {

std::vector<double> solve(const gshmem::Job& job, const Mesh& mesh, Part& part) {
  std::vector<double> u(part.vertices.size()), residual = u, change = u;
  const Sweep sweep{part.row_starts.data(),
                    part.entries.data(),
                    part.load.data(),
                    part.diagonal.data(),
                    u.data(),
                    residual.data(),
                    change.data(),
                    momentum_for(mesh)};

  const auto halo = gshmem::Halo::of_indices(job.world(), {u}, part.n_owned, part.owners.size(),
                                             part.owners.data(), part.indices.data());
  halo.reduce({part.diagonal}, gshmem::Op::sum);
  for (int left = sweeps_for(mesh); left > 0; --left) {
    for (size_t i = 0; i < u.size(); ++i) sweep.find_residual(i);
    halo.reduce({residual}, gshmem::Op::sum);
    for (size_t i = 0; i < part.n_owned; ++i) sweep.update(i);
    halo.exchange({u});
  }
  return u;
}

}  // namespace

int main(int argc, char** argv) { return run_solver(argc, argv, "CPU", solve); }
