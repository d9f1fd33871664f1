// Kernels reach windows, and a heap that grows while they run.
#include "device/kernels/relay.hpp"
#include "device/support/run.hpp"
#include "harness/own_window.hpp"

namespace gshmem::test {
namespace {

constexpr size_t message = 5003;

Local<char> message_of_this_pe() {
  const Bytes bytes = pattern(here->me, message);
  return Local<char>({bytes.begin(), bytes.end()});
}

// All but the last PE write beyond the end of their own buffers.
void any_handle_reaches_a_window(void** /*state*/) {
  const DeviceContext older = device_context(here->world);
  const Local<char> source = message_of_this_pe();
  const auto place_on = [](int pe) { return 16 + 3 * message * pe; };
  for (const Crew& crew : crews()) {
    for (const bool by_window : {false, true}) {
      const OwnWindow other(8);
      const OwnWindow window(place_on(here->me) + message, {.skew = crew.size() % 2 * size_t{8}});
      const DeviceWindow device = device_window(here->ctx, window);
      assert_int_equal(device.bytes(), place_on(here->me) + message);
      const Relay relay{{},     device,  place_on(here->next),   nullptr,
                        source, message, window.at<uint64_t>(0), window.at<uint64_t>(1)};
      assert_ok(try_run(here->world, by_window ? device : older, crew, 1, relay));
      assert_bytes(window.at(place_on(here->me)), pattern(here->previous, message).data(), message);
      barrier();
      if (here->me == 0) assert_int_equal(read_word(relay.counter), here->n_pes);
    }
  }
}

// Only PE 0 runs the kernel, with one of its three words in the window.
void a_coarse_grained_window_refuses_words(void** /*state*/) {
  if (!OwnMemory::has(OwnKind::coarse)) not_applicable();
  for (int which = 0; which < 3; ++which) {
    const SpareJob job;
    auto* const zeros = lasting_zeros<uint64_t>(job, GSHMEM_SPACE_GPU, 1);
    const OwnWindow window(8, {.kind = OwnKind::coarse, .job = job});
    auto* const word = window.at<uint64_t>(0);
    const DeviceWindow device = device_window(gshmem_default_ctx(job), window);
    const Relay relay{{},
                      device,
                      0,
                      which == 0 ? word : nullptr,
                      nullptr,
                      0,
                      which == 1 ? word : zeros,
                      which == 2 ? word : zeros};
    barrier();
    if (here->me == 0) try_run(job.world(), device, crews()[which], 1, relay);
    assert_fails(GSHMEM_ERR_ABORTED, "coarse-grained", gshmem_barrier(job.world()));
    assert_int_equal(read_word(word), 0);
  }
}

// The block is larger than all that the heap has mapped so far.
void a_running_kernel_reaches_the_grown_heap(void** /*state*/) {
  constexpr size_t large = size_t{1100} << 20;
  const SpareJob job(0);
  auto* const words = lasting_zeros<uint64_t>(job, GSHMEM_SPACE_GPU, 3);
  void* block = nullptr;
  if (gshmem_malloc(job, GSHMEM_SPACE_GPU, large, &block) != GSHMEM_OK) {
    assert_fails(GSHMEM_ERR_NO_MEMORY, "one allocation", GSHMEM_ERR_NO_MEMORY);
    skip();
  }
  assert_ok(gshmem_free(job, block));

  const Local<char> source = message_of_this_pe();
  const Relay relay{{}, {}, 0, words, source, message, words + 1, words + 2};
  char* dest = nullptr;
  assert_ok(try_run(job.world(), device_context(job.world()), crews()[1], 1, relay, [&] {
    assert_ok(gshmem_malloc(job, GSHMEM_SPACE_GPU, large, &block));
    dest = static_cast<char*>(block) + large - message;
    assert_ok(gshmem_put(gshmem_default_ctx(job), words, &dest, sizeof dest, here->me));
  }));
  assert_bytes(dest, pattern(here->previous, message).data(), message);
}

const Suite suite("windows", {cmocka_unit_test(any_handle_reaches_a_window),
                              cmocka_unit_test(a_coarse_grained_window_refuses_words),
                              cmocka_unit_test(a_running_kernel_reaches_the_grown_heap)});

}  // namespace
}  // namespace gshmem::test
