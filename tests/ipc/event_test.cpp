#include <gshmem/host/ipc.hpp>

#include "ipc/suite.hpp"

namespace gshmem::test {
namespace {

constexpr size_t size = 4096;

// The producer's stream is held until the consumer has enqueued its wait and its read.
void expect_handover(const IpcEvent& recorded, const IpcEvent& awaited, int producer,
                     const OwnMemory& written, const void* read) {
  const Symmetric<unsigned char> input(size, GSHMEM_SPACE_PINNED);
  const Symmetric<unsigned char> output(size, GSHMEM_SPACE_PINNED);
  const Symmetric<uint64_t> gate(1, GSHMEM_SPACE_PINNED);
  const Stream producing;
  const Stream consuming;
  for (uint64_t round = 1; round <= 3; ++round) {
    input.assign(pattern(here->me, size, round));
    assert_ok(gshmem_signal_wait_on_stream(here->ctx, gate, GSHMEM_CMP_GE, round, producing));
    assert_ok(gshmem_get_on_stream(here->ctx, written.data(), input, size, here->me, producing));
    recorded.record({producing});
    barrier();
    awaited.wait({consuming});
    assert_ok(gshmem_put_on_stream(here->ctx, output, read, size, here->me, consuming));
    barrier();
    dawdle();
    assert_ok(gshmem_signal(here->ctx, gate, round, GSHMEM_SIGNAL_SET, here->me));
    consuming.synchronize();
    assert_bytes(output, pattern(producer, size, round).data(), size);
    producing.synchronize();
    barrier();
  }
}

void a_stream_waits_for_that_of_another_process(void** /*state*/) {
  const Filled memory(size);
  const IpcEvent mine;
  {
    const IpcImport<char> buffer(of_next_pe(exported(memory.data(), size)));
    const IpcEvent theirs(of_next_pe(mine.export_handle()));
    const IpcEvent again(theirs.export_handle());
    expect_handover(mine, again, here->next, memory, buffer.data());
  }
  barrier();
}

void an_event_works_in_the_process_that_made_it(void** /*state*/) {
  const OwnMemory memory(size);
  gshmem_ipc_handle_t handle{};
  {
    const IpcEvent made;
    handle = made.export_handle();
    const Stream stream;
    made.wait({stream});  // nothing has been recorded
    stream.synchronize();
    expect_handover(made, IpcEvent(handle), here->me, memory, memory.data());
  }
  gshmem_ipc_event_t event = nullptr;
  assert_fails(GSHMEM_ERR_ARGUMENT, "has destroyed that event",
               gshmem_ipc_event_import(&handle, sizeof handle, &event));
}

// A later record on another stream is reached first. That frees only the waits that came after it.
void each_wait_keeps_to_its_own_record(void** /*state*/) {
  if (!OwnMemory::has(OwnKind::coarse)) not_applicable();  // CUDA has too few queues under MPS
  const Symmetric<uint64_t> gate(1, GSHMEM_SPACE_PINNED);
  const Symmetric<uint64_t> seen(1, GSHMEM_SPACE_PINNED);
  const IpcEvent event;
  const Stream held;
  const Stream waiting;
  const Stream prompt;
  assert_ok(gshmem_signal_wait_on_stream(here->ctx, gate, GSHMEM_CMP_EQ, 1, held));
  event.record({held});
  event.wait({waiting});
  assert_ok(gshmem_get_on_stream(here->ctx, seen, gate, sizeof(uint64_t), here->me, waiting));
  // More records than the event has counters.
  for (int i = 1; i <= 1100; ++i) {
    event.record({prompt});
    if (i % 100 == 0) prompt.synchronize();
  }
  event.wait({prompt});
  prompt.synchronize();
  assert_ok(gshmem_signal(here->ctx, gate, 1, GSHMEM_SIGNAL_SET, here->me));
  waiting.synchronize();
  held.synchronize();
  assert_int_equal(seen.read(), 1);
}

void an_importer_may_record_too(void** /*state*/) {
  const Filled memory(size);
  const IpcEvent mine;
  {
    const IpcEvent theirs(of_next_pe(mine.export_handle()));
    std::vector<gshmem_ipc_handle_t> all(here->n_pes);
    const gshmem_ipc_handle_t handle = exported(memory.data(), size);
    assert_ok(gshmem_collect(here->world, all.data(), &handle, sizeof handle));
    const IpcImport<char> buffer(all[here->previous]);
    expect_handover(theirs, mine, here->previous, memory, buffer.data());
  }
  barrier();
}

void bad_events_and_their_handles_are_refused(void** /*state*/) {
  const OwnMemory memory(size);
  const IpcEvent made;
  gshmem_ipc_handle_t handle = exported(memory.data(), size);
  gshmem_ipc_event_t event = nullptr;
  void* address = nullptr;
  assert_fails(GSHMEM_ERR_ARGUMENT, "one of memory, not of an event",
               gshmem_ipc_event_import(&handle, sizeof handle, &event));
  handle = made.export_handle();
  assert_fails(GSHMEM_ERR_ARGUMENT, "one of an event, not of memory",
               gshmem_ipc_import(&handle, sizeof handle, &address, nullptr));
  assert_fails(GSHMEM_ERR_ARGUMENT, "truncated", gshmem_ipc_event_import(&handle, 64, &event));
  handle.bytes[130] ^= 1U;
  assert_fails(GSHMEM_ERR_ARGUMENT, "corrupted",
               gshmem_ipc_event_import(&handle, sizeof handle, &event));
  assert_fails(GSHMEM_ERR_ARGUMENT, "event is NULL", gshmem_ipc_event_create(nullptr));
  assert_fails(GSHMEM_ERR_ARGUMENT, "event is NULL", gshmem_ipc_event_export(nullptr, &handle));
  assert_fails(GSHMEM_ERR_ARGUMENT, "event is NULL", gshmem_ipc_event_record(nullptr, nullptr));
  assert_ok(gshmem_ipc_event_destroy(nullptr));
}

void a_destroyed_event_is_refused(void** /*state*/) {
  gshmem_ipc_event_t event = nullptr;
  assert_ok(gshmem_ipc_event_create(&event));
  assert_ok(gshmem_ipc_event_destroy(event));
  const IpcEvent successor;
  gshmem_ipc_handle_t handle{};
  assert_fails(GSHMEM_ERR_ARGUMENT, "was destroyed", gshmem_ipc_event_export(event, &handle));
  assert_fails(GSHMEM_ERR_ARGUMENT, "was destroyed", gshmem_ipc_event_record(event, nullptr));
  assert_fails(GSHMEM_ERR_ARGUMENT, "was destroyed",
               gshmem_ipc_event_wait_on_stream(event, nullptr));
  assert_fails(GSHMEM_ERR_ARGUMENT, "was destroyed", gshmem_ipc_event_destroy(event));
}

}  // namespace

void run_event_tests() {
  const CMUnitTest tests[] = {cmocka_unit_test(a_stream_waits_for_that_of_another_process),
                              cmocka_unit_test(an_event_works_in_the_process_that_made_it),
                              cmocka_unit_test(each_wait_keeps_to_its_own_record),
                              cmocka_unit_test(an_importer_may_record_too),
                              cmocka_unit_test(a_destroyed_event_is_refused),
                              cmocka_unit_test(bad_events_and_their_handles_are_refused)};
  run_job_tests(tests);
}

}  // namespace gshmem::test
