// Pipelined conjugate gradients on the CPU. Each PE has a strip of rows. While an iteration's sum
// is under way, it puts its edges into its neighbours' halos and applies the stencil.
#include "command_line.hpp"
#include "strip.hpp"

namespace {

template <class Visit>
void for_each_point(const Strip& s, Visit visit) {
  for (size_t row = 1; row <= s.rows; ++row) {
    for (size_t column = 1; column + 1 < s.width; ++column) visit((row * s.width) + column);
  }
}

void exchange_halos(const gshmem::Context& ctx, const Strip& s, int iteration, uint64_t* arrived) {
  for (const Halo& halo : {s.halo(iteration, true), s.halo(iteration, false)}) {
    if (!s.has_pe(halo.pe)) continue;
    ctx.put_signal(halo.dest, halo.source, halo.count, arrived, 1, gshmem::Signal::add, halo.pe);
  }
  ctx.signal_wait(arrived, gshmem::Cmp::ge, ((iteration / 2) + 1) * s.neighbours());
}

bool solve(const gshmem::Job& job, size_t n) {
  gshmem::Buffer<double> vectors(job, Strip::values_needed(n, job.n_pes()));
  gshmem::Buffer<uint64_t> halos_arrived(job, 2);
  const Strip s(n, job.my_pe(), job.n_pes(), vectors.data());
  const SerialSolve serial(n);

  Dots mine{};
  for_each_point(s, [&](size_t at) { mine += s.start(at); });
  for (int i = 0; i <= serial.iterations(); ++i) {
    double sums[] = {mine.rr, mine.rs, mine.ss, mine.ps};
    gshmem::Request summing = job.world().reduce_nb(sums, sums, Dots::count, gshmem::Op::sum);
    exchange_halos(job.context(), s, i, &halos_arrived[i % 2]);
    for_each_point(s, [&](size_t at) { s.multiply(i, at); });
    summing.wait();

    const Step step({sums[0], sums[1], sums[2], sums[3]});
    mine = {};
    for_each_point(s, [&](size_t at) { mine += s.advance(i, step, at); });
  }

  const std::vector<double> x(s.x + s.width, s.x + ((s.rows + 1) * s.width));
  const double error = job.world().reduce(serial.error_of(x, s.first_row), gshmem::Op::max);
  const bool matches = error < 1e-7;
  if (job.my_pe() == 0) {
    std::printf(
        "Conjugate gradients on the CPU, %zu x %zu points, %d PEs: %s the serial solve (relative "
        "error %.1e)\n",
        n, n, job.n_pes(), matches ? "matches" : "DIFFERS from", error);
  }
  return matches;
}

}  // namespace

int main(int argc, char** argv) { return run_solver(argc, argv, solve); }
