// Waits and tests from the host.
#include "api/entry.hpp"
#include "core/waits.hpp"

using namespace gshmem::impl;  // NOLINT(google-build-using-namespace)

namespace {

gshmem_status_t all(const char* call, gshmem_ctx_t ctx, const Condition& condition, WaitMode mode,
                    int* met) {
  return enter(call, ctx, [=, &condition](const Context& self) {
    if (mode == WaitMode::test) check_not_null(met, "met");
    const bool found = find_all(self, condition, mode);
    if (met != nullptr) *met = found ? 1 : 0;
  });
}

gshmem_status_t any(const char* call, gshmem_ctx_t ctx, const Condition& condition, WaitMode mode,
                    size_t* index) {
  return enter(call, ctx, [=, &condition](const Context& self) {
    result(index, "index") = GSHMEM_NO_INDEX;
    *index = find_any(self, condition, mode);
  });
}

gshmem_status_t some(const char* call, gshmem_ctx_t ctx, const Condition& condition, WaitMode mode,
                     size_t* indices, size_t* n_met) {
  return enter(call, ctx, [=, &condition](const Context& self) {
    result(n_met, "n_met") = 0;
    *n_met = find_some(self, condition, mode, indices);
  });
}

}  // namespace

gshmem_status_t gshmem_signal_wait(gshmem_ctx_t ctx, const uint64_t* signal, gshmem_cmp_t cmp,
                                   uint64_t value, uint64_t* seen) {
  return enter(__func__, ctx, [=](const Context& self) {
    const uint64_t met = wait_for_signal(self, signal, cmp, value);
    if (seen != nullptr) *seen = met;
  });
}

gshmem_status_t gshmem_wait(gshmem_ctx_t ctx, gshmem_type_t type, const void* word,
                            gshmem_cmp_t cmp, const void* value) {
  return all(__func__, ctx, {type, word, 1, nullptr, cmp, value, 1}, WaitMode::wait, nullptr);
}

gshmem_status_t gshmem_test(gshmem_ctx_t ctx, gshmem_type_t type, const void* word,
                            gshmem_cmp_t cmp, const void* value, int* met) {
  return all(__func__, ctx, {type, word, 1, nullptr, cmp, value, 1}, WaitMode::test, met);
}

gshmem_status_t gshmem_wait_all(gshmem_ctx_t ctx, gshmem_type_t type, const void* words,
                                size_t count, const int* skip, gshmem_cmp_t cmp, const void* values,
                                size_t n_values) {
  return all(__func__, ctx, {type, words, count, skip, cmp, values, n_values}, WaitMode::wait,
             nullptr);
}

gshmem_status_t gshmem_wait_any(gshmem_ctx_t ctx, gshmem_type_t type, const void* words,
                                size_t count, const int* skip, gshmem_cmp_t cmp, const void* values,
                                size_t n_values, size_t* index) {
  return any(__func__, ctx, {type, words, count, skip, cmp, values, n_values}, WaitMode::wait,
             index);
}

gshmem_status_t gshmem_wait_some(gshmem_ctx_t ctx, gshmem_type_t type, const void* words,
                                 size_t count, const int* skip, gshmem_cmp_t cmp,
                                 const void* values, size_t n_values, size_t* indices,
                                 size_t* n_met) {
  return some(__func__, ctx, {type, words, count, skip, cmp, values, n_values}, WaitMode::wait,
              indices, n_met);
}

gshmem_status_t gshmem_test_all(gshmem_ctx_t ctx, gshmem_type_t type, const void* words,
                                size_t count, const int* skip, gshmem_cmp_t cmp, const void* values,
                                size_t n_values, int* met) {
  return all(__func__, ctx, {type, words, count, skip, cmp, values, n_values}, WaitMode::test, met);
}

gshmem_status_t gshmem_test_any(gshmem_ctx_t ctx, gshmem_type_t type, const void* words,
                                size_t count, const int* skip, gshmem_cmp_t cmp, const void* values,
                                size_t n_values, size_t* index) {
  return any(__func__, ctx, {type, words, count, skip, cmp, values, n_values}, WaitMode::test,
             index);
}

gshmem_status_t gshmem_test_some(gshmem_ctx_t ctx, gshmem_type_t type, const void* words,
                                 size_t count, const int* skip, gshmem_cmp_t cmp,
                                 const void* values, size_t n_values, size_t* indices,
                                 size_t* n_met) {
  return some(__func__, ctx, {type, words, count, skip, cmp, values, n_values}, WaitMode::test,
              indices, n_met);
}
