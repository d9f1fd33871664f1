// A list of collectives with seeded random buffers, their inputs, and the results that they owe.
#pragma once

#include "device/support/arena.hpp"
#include "device/support/reference.hpp"

namespace gshmem::test {

// The size of one PE's block, by the path that it takes.
enum class Size { empty, tiny, packets, most_packets, least_beyond_packets, medium, many_chunks };

struct Case {
  size_t call;  // an index into the signatures
  Size size;
};

// Takes the calls in turn, from a random one, and gives them random sizes below a chunk.
std::vector<Case> random_cases(size_t calls, size_t count, uint64_t seed);

class Plan {
 public:
  enum class Runner { kernel, stream };

  // Collective over the job, with the same last four arguments whatever the team.
  Plan(gshmem_team_t team, const std::vector<Signature>& signatures, const std::vector<Case>& cases,
       uint64_t seed, Runner runner = Runner::kernel);

  // A plan that was made for a stream suits a kernel too.
  void use(Runner runner) { runner_ = runner; }
  // Uploads new inputs.
  void prepare();
  [[nodiscard]] Script script() const { return {device_context(team_), *uploaded_, steps_.size()}; }
  void enqueue(gshmem_stream_t stream) const;
  void verify(const char* context) const { arena_.expect(expected_, context); }

 private:
  struct Entry {
    Signature signature;
    uint64_t key;
    size_t count;  // in a call whose sizes vary, the most
    Slice dest, source, table;
  };

  void add(const Signature& signature, const Case& wanted, Random& random);
  void write_inputs(const Entry& entry, const Step& step, Image& image) const;
  void write_results(const Entry& entry, const Step& step, Image& image) const;
  [[nodiscard]] Reference reference(const Entry& entry) const;

  gshmem_team_t team_;
  int me_;
  int n_;
  Runner runner_;
  uint64_t round_ = 0;
  Arena arena_;
  std::vector<Entry> entries_;
  std::vector<Step> steps_;
  std::optional<Local<Step>> uploaded_;
  Image expected_;
};

// Runs a plan in a kernel, with no barrier before or after it.
template <class Kernel>
void run_plan(const Crew& crew, Plan& plan) {
  plan.prepare();
  const Kernel kernel{{}, {plan.script()}};
  assert_ok(try_run(here->world, device_context(here->world), crew, 1, kernel));
  plan.verify(crew.name);
}

// `count` is for a crew that does the full number of rounds.
template <class Kernel>
void run_random_cases(size_t count) {
  const std::vector<Signature> signatures = Kernel::signatures();
  uint64_t seed = 0;
  for (const Crew& crew : crews()) {
    ++seed;
    const std::vector<Case> cases = random_cases(signatures.size(), scaled(count, crew), seed);
    Plan plan(here->world, signatures, cases, seed);
    run_plan<Kernel>(crew, plan);
  }
}

}  // namespace gshmem::test
