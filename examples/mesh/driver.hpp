// What both solvers do around their solve: the command line, and the checks of the result.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <gshmem/gshmem.hpp>

#include "part.hpp"

inline std::vector<double> solve_serially(const Mesh& mesh) {
  const Part whole(mesh, 0, 1);
  std::vector<double> u(whole.n_owned), residual = u, change = u;
  const Sweep sweep{whole.row_starts.data(),
                    whole.entries.data(),
                    whole.load.data(),
                    whole.diagonal.data(),
                    u.data(),
                    residual.data(),
                    change.data(),
                    momentum_for(mesh)};
  for (int left = sweeps_for(mesh); left > 0; --left) {
    for (size_t i = 0; i < u.size(); ++i) sweep.find_residual(i);
    for (size_t i = 0; i < u.size(); ++i) sweep.update(i);
  }
  return u;
}

// Collective. The exact solution is (1 - r^2) / 4, and the elements are of second order.
inline bool is_right(const gshmem::Job& job, const Mesh& mesh, const Part& part,
                     const std::vector<double>& u, const char* processor) {
  const std::vector<double> serial = solve_serially(mesh);
  size_t matching = 0;
  double error = 0;
  for (size_t i = 0; i < part.n_owned; ++i) {
    const auto [x, y] = mesh.vertices[part.vertices[i]];
    if (std::abs(u[i] - serial[part.vertices[i]]) < 1e-12) ++matching;
    error = std::max(error, std::abs(u[i] - ((1 - (x * x) - (y * y)) / 4)));
  }
  matching = job.world().reduce(matching, gshmem::Op::sum);
  error = job.world().reduce(error, gshmem::Op::max);
  if (job.my_pe() == 0) {
    std::printf(
        "Poisson's equation on the %s, %zu triangles, %d PEs: %zu of %zu unknowns match the serial "
        "solve, and are within %.1e of the exact one\n",
        processor, mesh.triangles.size(), job.n_pes(), matching, serial.size(), error);
  }
  return matching == serial.size() && error * mesh.rings * mesh.rings < 0.2;
}

using Solver = std::vector<double> (*)(const gshmem::Job&, const Mesh&, Part&);

inline int run_solver(int argc, char** argv, const char* processor, Solver solve) try {
  const gshmem::Job job;
  char* end = nullptr;
  const long rings = std::strtol(argc > 1 ? argv[1] : "40", &end, 10);
  if (argc > 2 || *end != '\0' || rings < 4 || rings > 200) {
    if (job.my_pe() == 0)
      (void)std::fprintf(stderr, "Usage: %s [RINGS]    (from 4 to 200)\n", argv[0]);
    return EXIT_FAILURE;
  }
  const Mesh mesh(static_cast<int>(rings));
  Part part(mesh, job.my_pe(), job.n_pes());
  return is_right(job, mesh, part, solve(job, mesh, part), processor) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  (void)std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
