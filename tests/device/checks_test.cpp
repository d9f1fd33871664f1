// With GSHMEM_DEVICE_CHECKS, a bad call does nothing and gshmem_check() names it on every PE.
#include "device/kernels/misuse.hpp"
#include "device/support/run.hpp"

namespace gshmem::test {
namespace {

constexpr size_t words = 32;
constexpr size_t too_many = size_t{1} << 30;

enum class Address { good, misaligned, not_symmetric, host_heap, null };

struct Fault {
  BadCall call;
  Address address;
  size_t count;
  int pe;
  const char* text;
};

// The last PE makes the bad call. In a collective that the others must enter, all do.
void commit(const Fault& fault, const Crew& crew, gshmem_space_t space) {
  const SpareJob job;
  auto* zeros = lasting_zeros<uint64_t>(job, space, words);
  auto* good = lasting_zeros<uint64_t>(job, space, words);
  const std::vector<uint64_t> sevens(words, 7);
  copy_bytes(good, sevens.data(), sizeof(uint64_t) * words);
  const Local<uint64_t> local(sevens);
  uint64_t* const addresses[] = {
      good, reinterpret_cast<uint64_t*>(reinterpret_cast<char*>(good) + 4), local,
      lasting_zeros<uint64_t>(job, GSHMEM_SPACE_HOST, 1), nullptr};
  const Misuse kernel{{},          fault.call, addresses[static_cast<size_t>(fault.address)],
                      fault.count, fault.pe,   zeros};
  const DeviceContext ctx = device_context(job.world());

  barrier();
  if (here->me == here->n_pes - 1 || fault.call >= BadCall::collectv) {
    assert_int_equal(try_run(job.world(), ctx, crew, 1, kernel), GSHMEM_ERR_ABORTED);
  }
  barrier();
  assert_fails(GSHMEM_ERR_ABORTED, fault.text, gshmem_check(job));
  assert_bytes(good, sevens.data(), sizeof(uint64_t) * words);
  assert_bytes(zeros, Bytes(sizeof(uint64_t) * words).data(), sizeof(uint64_t) * words);
}

void commit_each(std::initializer_list<Fault> faults) {
  size_t turn = 0;
  for (const Fault& fault : faults) {
    commit(fault, crews()[turn % crews().size()], kernel_spaces[turn % 2]);
    ++turn;
  }
}

void pe_out_of_range(void** /*state*/) {
  commit_each({{BadCall::put_signal, Address::good, 1, here->n_pes, "out of range"},
               {BadCall::p, Address::good, 1, -1, "PE -1"},
               {BadCall::quiet, Address::good, 1, 77, "PE 77"},
               {BadCall::broadcast, Address::good, 1, 99, "PE 99"}});
}

void not_symmetric(void** /*state*/) {
  commit_each({{BadCall::put_signal, Address::not_symmetric, 1, 0, "symmetric"},
               {BadCall::put_signal, Address::good, too_many, 0, "symmetric"},
               {BadCall::get_strided, Address::good, too_many, 0, "symmetric"},
               {BadCall::put_indexed, Address::good, size_t{1} << 61, here->n_pes - 1, "symmetric"},
               {BadCall::atomic, Address::host_heap, 1, 0, "symmetric"},
               {BadCall::wait, Address::null, 1, 0, "symmetric"},
               {BadCall::broadcast, Address::good, too_many, 0, "symmetric"}});
}

void misaligned(void** /*state*/) {
  commit_each({{BadCall::atomic, Address::misaligned, 1, 0, "aligned"},
               {BadCall::wait, Address::misaligned, 1, 0, "aligned"}});
}

void faults_that_need_no_switch(void** /*state*/) {
  commit_each({{BadCall::float_xor, Address::good, 1, 0, "bitwise"},
               {BadCall::collectv, Address::good, 1, 0, "fit"},
               {BadCall::alltoallv, Address::good, 1, 0, "size"}});
}

const Suite suite("checks",
                  {cmocka_unit_test(pe_out_of_range), cmocka_unit_test(not_symmetric),
                   cmocka_unit_test(misaligned), cmocka_unit_test(faults_that_need_no_switch)});

}  // namespace
}  // namespace gshmem::test
