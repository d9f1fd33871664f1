// Export and import. Each PE imports from the next one, which in a job of one is itself.
#include <array>
#include <cstring>
#include <gshmem/host/ipc.hpp>

#include "ipc/suite.hpp"

namespace gshmem::test {
namespace {

// CUDA serves small allocations from shared blocks, and large ones from blocks of their own.
constexpr std::array<size_t, 2> sizes{4096, size_t{2} << 20};

int exporters() { return here->n_pes > 1 ? 1 : 0; }

unsigned char* imported(const gshmem_ipc_handle_t& handle, size_t expected_bytes) {
  void* address = nullptr;
  size_t bytes = 0;
  assert_ok(gshmem_ipc_import(&handle, sizeof handle, &address, &bytes));
  assert_int_equal(bytes, expected_bytes);
  return static_cast<unsigned char*>(address);
}

unsigned char* view_of_next(const OwnMemory& memory, size_t offset, size_t bytes) {
  return imported(of_next_pe(exported(memory.data() + offset, bytes)), bytes);
}

void four_views_each_read_their_own_bytes(void** /*state*/) {
  for (const size_t size : sizes) {
    const Filled neighbour(size, 1);
    const Filled memory(size);
    const Bytes expected = pattern(here->next, size);
    const ImportWatch imports;
    std::vector<unsigned char*> views;
    for (const size_t offset : {size_t{1001}, size_t{0}, size / 2, size - 100}) {
      views.push_back(view_of_next(memory, offset, 100));
      assert_bytes(views.back(), &expected[offset], 100);
    }
    imports.expect(1, 1, exporters());
    for (unsigned char* view : views) assert_ok(gshmem_ipc_close(view));
    imports.expect(1, 0, exporters());
  }
}

void a_view_outlives_another_of_its_allocation(void** /*state*/) {
  const Filled memory(4096);
  unsigned char* first = view_of_next(memory, 0, 64);
  unsigned char* second = view_of_next(memory, 512, 64);
  unsigned char* again = view_of_next(memory, 512, 8);
  assert_ptr_equal(second, again);
  assert_ok(gshmem_ipc_close(first));
  assert_fails(GSHMEM_ERR_ARGUMENT, "no open address", gshmem_ipc_close(first));
  assert_ok(gshmem_ipc_close(again));
  copy_bytes(second, pattern(here->me, 64, 7).data(), 64);
  barrier();
  assert_bytes(memory.data() + 512, pattern(here->previous, 64, 7).data(), 64);
  assert_ok(gshmem_ipc_close(second));
  assert_ok(gshmem_ipc_close(nullptr));
}

void a_new_buffer_at_an_old_address_is_seen(void** /*state*/) {
  for (const size_t size : sizes) {
    const ImportWatch imports;
    std::optional<Filled> memory(std::in_place, size, 1);
    const void* old_address = memory->data();
    const gshmem_ipc_handle_t old_handle = of_next_pe(exported(old_address, size));
    unsigned char* old_view = imported(old_handle, size);
    memory.emplace(size, 2);
    unsigned char* view = view_of_next(*memory, 0, size);
    assert_bytes(view, pattern(here->next, size, 2).data(), size);
    if (test_runtime() != nullptr) assert_ptr_equal(memory->data(), old_address);
    if (sum_over_pes(memory->data() != old_address ? 1 : 0) == 0) {
      void* stale = nullptr;
      assert_fails(GSHMEM_ERR_ARGUMENT, "has freed that memory",
                   gshmem_ipc_import(&old_handle, sizeof old_handle, &stale, nullptr));
    }
    imports.expect(2, 1, exporters());
    assert_ok(gshmem_ipc_close(old_view));
    assert_bytes(view, pattern(here->next, size, 2).data(), size);
    assert_ok(gshmem_ipc_close(view));
    imports.expect(2, 0, exporters());
  }
}

void the_exporter_imports_its_own_range(void** /*state*/) {
  gshmem_ipc_handle_t handle{};
  {
    const OwnMemory memory(4096, OwnKind::coarse);
    handle = exported(memory.data() + 24, 8);
    assert_ptr_equal(imported(handle, 8), memory.data() + 24);
    assert_ok(gshmem_ipc_close(memory.data() + 24));
  }
  const OwnMemory successor(4096);
  void* address = &handle;
  assert_fails(GSHMEM_ERR_ARGUMENT, "has freed that memory",
               gshmem_ipc_import(&handle, sizeof handle, &address, nullptr));
  assert_null(address);
}

void other_kinds_of_memory_are_refused_by_name(void** /*state*/) {
  gshmem_ipc_handle_t handle{};
  for (const auto& [kind, name] :
       {std::pair{OwnKind::vmm, "is VMM memory"}, {OwnKind::managed, "is managed memory"}}) {
    if (!OwnMemory::has(kind)) continue;
    const OwnMemory memory(4096, kind);
    assert_fails(GSHMEM_ERR_UNSUPPORTED, name, gshmem_ipc_export(memory.data() + 8, 8, &handle));
  }
  const Symmetric<char> pinned(8, GSHMEM_SPACE_PINNED);
  assert_fails(GSHMEM_ERR_ARGUMENT, "is host memory", gshmem_ipc_export(pinned, 8, &handle));
  assert_fails(GSHMEM_ERR_ARGUMENT, "is host memory", gshmem_ipc_export(&handle, 8, &handle));
}

// Before ROCm 7 a pool hands out whole plain allocations, and those again once they are freed.
void stream_ordered_memory_is_refused_or_shared_in_full(void** /*state*/) {
  for (uint64_t round = 1; round <= 3; ++round) {
    const OwnMemory memory(4096, OwnKind::stream_ordered);
    gshmem_ipc_handle_t handle{};
    const gshmem_status_t status = gshmem_ipc_export(memory.data() + 8, 64, &handle);
    if (status != GSHMEM_OK || test_runtime() != nullptr) {
      assert_fails(GSHMEM_ERR_UNSUPPORTED, "hipMallocAsync", status);
      continue;
    }
    copy_bytes(memory.data() + 8, pattern(here->me, 64, round).data(), 64);
    unsigned char* view = imported(of_next_pe(handle), 64);
    assert_bytes(view, pattern(here->next, 64, round).data(), 64);
    assert_ok(gshmem_ipc_close(view));
    barrier();
  }
}

// Some versions of ROCm leave the importer waiting for ever if a size is negative as an int.
void three_gib_are_shared_or_refused_by_their_size(void** /*state*/) {
  constexpr size_t bytes = size_t{3} << 30;
  if (OwnMemory::has(OwnKind::vmm)) not_applicable();  // only HIP lacks it
  const OwnMemory memory(bytes);
  unsigned char* const end = memory.data() + bytes - 64;
  gshmem_ipc_handle_t handle{};
  if (const gshmem_status_t status = gshmem_ipc_export(end, 64, &handle); status != GSHMEM_OK) {
    assert_fails(GSHMEM_ERR_UNSUPPORTED, "allocate 4096 MiB", status);
    return;
  }
  copy_bytes(end, pattern(here->me, 64).data(), 64);
  unsigned char* view = imported(of_next_pe(handle), 64);
  assert_bytes(view, pattern(here->next, 64).data(), 64);
  assert_ok(gshmem_ipc_close(view));
  barrier();
}

void bad_ranges_are_refused(void** /*state*/) {
  const Filled memory(4096);
  gshmem_ipc_handle_t handle{};
  for (const size_t bytes : {size_t{4096}, SIZE_MAX}) {
    assert_fails(GSHMEM_ERR_ARGUMENT, "run over the end",
                 gshmem_ipc_export(memory.data() + 1, bytes, &handle));
  }
  assert_fails(GSHMEM_ERR_ARGUMENT, "address is NULL", gshmem_ipc_export(nullptr, 8, &handle));
  assert_fails(GSHMEM_ERR_ARGUMENT, "handle is NULL", gshmem_ipc_export(memory.data(), 8, nullptr));
  unsigned char* view = view_of_next(memory, 0, 64);
  if (here->n_pes > 1) {
    assert_fails(GSHMEM_ERR_ARGUMENT, "is imported memory", gshmem_ipc_export(view, 8, &handle));
  }
  assert_ok(gshmem_ipc_close(view));
}

void an_empty_range_needs_no_address(void** /*state*/) {
  const gshmem_ipc_handle_t handle = of_next_pe(exported(nullptr, 0));
  void* address = &address;
  size_t bytes = 1;
  assert_ok(gshmem_ipc_import(&handle, sizeof handle, &address, &bytes));
  assert_null(address);
  assert_int_equal(bytes, 0);
  assert_ok(gshmem_ipc_close(address));
}

void damaged_handles_are_refused(void** /*state*/) {
  const Filled memory(4096);
  const gshmem_ipc_handle_t handle = of_next_pe(exported(memory.data(), 64));
  void* address = nullptr;
  assert_fails(GSHMEM_ERR_ARGUMENT, "truncated: it has 255 of 256 bytes",
               gshmem_ipc_import(&handle, sizeof handle - 1, &address, nullptr));
  assert_fails(GSHMEM_ERR_ARGUMENT, "handle is NULL",
               gshmem_ipc_import(nullptr, sizeof handle, &address, nullptr));
  assert_fails(GSHMEM_ERR_ARGUMENT, "address is NULL",
               gshmem_ipc_import(&handle, sizeof handle, nullptr, nullptr));
  for (size_t at = 0; at < sizeof handle; ++at) {
    gshmem_ipc_handle_t damaged = handle;
    damaged.bytes[at] ^= 1U << at % 8;
    assert_fails(GSHMEM_ERR_ARGUMENT, "corrupted",
                 gshmem_ipc_import(&damaged, sizeof damaged, &address, nullptr));
  }
  // A message may hold it at any place, with more behind it.
  Bytes message(sizeof handle + 10);
  std::memcpy(&message[3], &handle, sizeof handle);
  assert_ok(gshmem_ipc_import(&message[3], message.size() - 3, &address, nullptr));
  assert_bytes(address, pattern(here->next, 64).data(), 64);
  assert_ok(gshmem_ipc_close(address));
}

void threads_share_one_mapping(void** /*state*/) {
  const Filled memory(4096);
  const gshmem_ipc_handle_t handle = of_next_pe(exported(memory.data(), 64));
  const Bytes expected = pattern(here->next, 64);
  int device = 0;
  assert_ok(gshmem_gpu_device(here->job, &device));
  on_threads(3, [&](int /*thread*/) {
    assert_ok(gshmem_gpu_select(here->job, device));
    for (int round = 0; round < 10; ++round) {
      unsigned char* view = imported(handle, 64);
      assert_bytes(view, expected.data(), 64);
      assert_ok(gshmem_ipc_close(view));
    }
  });
}

void the_last_copy_of_an_import_closes_it(void** /*state*/) {
  const Filled memory(4096);
  IpcImport<uint32_t> kept;
  {
    const IpcImport<uint32_t> range(of_next_pe(ipc_export(memory.data<uint32_t>() + 2, 5)));
    kept = range;
  }
  assert_int_equal(kept.size(), 5);
  assert_bytes(kept.data(), &pattern(here->next, 4096)[8], 20);
  void* address = kept.data();
  kept = {};
  assert_fails(GSHMEM_ERR_ARGUMENT, "no open address", gshmem_ipc_close(address));
}

}  // namespace

void run_range_tests() {
  const CMUnitTest tests[] = {cmocka_unit_test(four_views_each_read_their_own_bytes),
                              cmocka_unit_test(a_view_outlives_another_of_its_allocation),
                              cmocka_unit_test(a_new_buffer_at_an_old_address_is_seen),
                              cmocka_unit_test(the_exporter_imports_its_own_range),
                              cmocka_unit_test(other_kinds_of_memory_are_refused_by_name),
                              cmocka_unit_test(stream_ordered_memory_is_refused_or_shared_in_full),
                              cmocka_unit_test(three_gib_are_shared_or_refused_by_their_size),
                              cmocka_unit_test(bad_ranges_are_refused),
                              cmocka_unit_test(an_empty_range_needs_no_address),
                              cmocka_unit_test(damaged_handles_are_refused),
                              cmocka_unit_test(threads_share_one_mapping),
                              cmocka_unit_test(the_last_copy_of_an_import_closes_it)};
  run_job_tests(tests);
}

}  // namespace gshmem::test
