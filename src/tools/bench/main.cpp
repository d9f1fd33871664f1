// gshmem-bench: the host cases, or with --device an exec of the program with the device cases.
#include <unistd.h>

#include <filesystem>
#include <system_error>

#include "gshmem_job.hpp"
#include "host_cases.hpp"

namespace gshmem::bench {
namespace {

class GshmemHost final : public GshmemJob {
 public:
  uint64_t* allocate(size_t words) {
    void* block = nullptr;
    must(gshmem_aligned_alloc(handle(), GSHMEM_SPACE_HOST, allocation_alignment, words * word_bytes,
                              &block));
    return static_cast<uint64_t*>(block);
  }
  void release(uint64_t* block) { must(gshmem_free(handle(), block)); }
  uint64_t* address_on(uint64_t* word, int pe) {
    return static_cast<uint64_t*>(gshmem_ptr(ctx(), word, pe));
  }

  void put(uint64_t* dest, const uint64_t* source, size_t bytes, int pe) {
    must(gshmem_put(ctx(), dest, source, bytes, pe));
  }
  void get(uint64_t* dest, const uint64_t* source, size_t bytes, int pe) {
    must(gshmem_get(ctx(), dest, source, bytes, pe));
  }
  void put_word(uint64_t* dest, uint64_t value, int pe) { put(dest, &value, word_bytes, pe); }
  uint64_t get_word(const uint64_t* source, int pe) {
    uint64_t value = 0;
    get(&value, source, word_bytes, pe);
    return value;
  }
  uint64_t fetch_add(uint64_t* word, uint64_t value, int pe) {
    uint64_t old = 0;
    must(gshmem_atomic(ctx(), GSHMEM_TYPE_UINT64, GSHMEM_ATOMIC_ADD, word, &value, &old, pe));
    return old;
  }
  void wait_equal(uint64_t* word, uint64_t value) {
    must(gshmem_wait(ctx(), GSHMEM_TYPE_UINT64, word, GSHMEM_CMP_EQ, &value));
  }
  void quiet() { must(gshmem_quiet(ctx())); }

  void sum(uint64_t* dest, const uint64_t* source, size_t words) {
    must(gshmem_reduce(world(), dest, source, words, GSHMEM_TYPE_UINT64, GSHMEM_OP_SUM));
  }
  void broadcast(uint64_t* buffer, size_t words) {
    must(gshmem_broadcast(world(), buffer, buffer, words * word_bytes, 0));
  }
  void alltoall(uint64_t* dest, const uint64_t* source, size_t words) {
    must(gshmem_alltoall(world(), dest, source, words * word_bytes));
  }

 private:
  static constexpr size_t word_bytes = sizeof(uint64_t);
};

std::filesystem::path device_program(const std::string& runtime) {
  const auto bin = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  return (bin / GSHMEM_BIN_TO_LIB / "gshmem" / ("gshmem-bench-" + runtime)).lexically_normal();
}

// Kernels need a program of their own, since it links a GPU runtime.
[[noreturn]] void become_device_program(std::string runtime, char** argv) {
  if (runtime.empty()) {
    const bool amd_driver = std::filesystem::exists("/dev/kfd");
    runtime = amd_driver && exists(device_program("hip")) ? "hip" : "cuda";
  }
  const std::filesystem::path program = device_program(runtime);
  execv(program.c_str(), argv);
  throw std::system_error(errno, std::generic_category(),
                          "--device needs a build with CUDA or HIP: " + program.string());
}

}  // namespace
}  // namespace gshmem::bench

int main(int argc, char** argv) {
  namespace bench = gshmem::bench;
  try {
    const bench::Options options = bench::parse_options(argc, argv);
    if (options.device && !options.help) bench::become_device_program(*options.device, argv);
    bench::GshmemHost host;
    return bench::run_suite(argc, argv, host, bench::host_cases(host));
  } catch (const std::exception& error) {
    bench::complain(error);
    return bench::exit_usage;
  }
}
