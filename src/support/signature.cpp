#include "support/signature.hpp"

#include <algorithm>
#include <array>

#include "support/elements.hpp"

namespace gshmem::impl {
namespace {

struct Meaning {
  const char* call;
  const char* size = "the count";
  const char* number = "";
  const char* extra = "";
};

constexpr const char* in_bytes = "the size in bytes";
constexpr const char* the_space = "the space";
constexpr const char* block_offset = "the block's offset in its heap";
constexpr const char* dimensions = "the number of dimensions";
constexpr const char* halo_flags = "the sum of the flags";

constexpr auto meanings = std::to_array<Meaning>({
    {"gshmem_broadcast", in_bytes, "the root"},
    {"gshmem_collect", in_bytes},
    {"gshmem_alltoall", in_bytes},
    {"gshmem_reduce"},
    {"gshmem_reduce_scatter"},
    {"gshmem_inclusive_scan"},
    {"gshmem_exclusive_scan"},
    {"gshmem_alltoall_strided", "the count", "", "the size of an element"},
    {"gshmem_collectv"},
    {"gshmem_alltoallv"},
    {"gshmem_barrier"},
    {"gshmem_sync"},
    {"gshmem_reduce_to_root", "the count", "the root"},
    {"gshmem_gather", in_bytes, "the root"},
    {"gshmem_malloc", in_bytes, the_space},
    {"gshmem_calloc", in_bytes, the_space},
    {"gshmem_aligned_alloc", in_bytes, the_space, "the alignment"},
    {"gshmem_realloc", in_bytes, the_space, block_offset},
    {"gshmem_free", in_bytes, the_space, block_offset},
    {"gshmem_team_split_strided", "the size", "the start", "the stride"},
    {"gshmem_team_split_2d", "the width"},
    {"gshmem_team_split"},
    {"gshmem_team_destroy"},
    {"gshmem_window_create"},
    {"gshmem_window_destroy", "", "the number of the window"},
    {"gshmem_ipc_exchange", "the count", "", "GSHMEM_IPC_CACHE"},
    {"gshmem_ipc_forget"},
    {"gshmem_halo_create", dimensions, halo_flags},
    {"gshmem_halo_create_boxes", dimensions, halo_flags},
    {"gshmem_halo_create_indexed", dimensions, halo_flags},
    {"gshmem_halo_destroy", "", "the number of the plan"},
    {"gshmem_finalize"},
    {"another collective"},
});
static_assert(static_cast<int>(Operation::barrier) ==
              static_cast<int>(detail::Collective::barrier));
static_assert(meanings.size() == static_cast<size_t>(Operation::disputed));

}  // namespace

Signature signature_of(detail::PackedCall call) {
  Signature signature{.operation = static_cast<Operation>(call.kind()), .size = call.bytes()};
  if (signature.operation == Operation::broadcast) {
    signature.number = static_cast<int32_t>(call.argument());
  } else if (signature.operation == Operation::alltoall_strided) {
    signature.extra = call.argument();
    signature.size /= std::max<uint64_t>(signature.extra, 1);
  } else if (signature.operation >= Operation::reduce &&
             signature.operation <= Operation::exclusive_scan) {
    signature.type = call.argument() >> detail::PackedCall::op_bits;
    signature.op = call.argument() % (1U << detail::PackedCall::op_bits);
    signature.size /= size_of(gshmem_type_t{signature.type});
  }
  return signature;
}

const char* name_of(Operation operation) {
  return meanings.at(static_cast<size_t>(operation)).call;
}

std::string describe_difference(const Signature& a, int pe_of_a, const Signature& b, int pe_of_b) {
  const Meaning& meaning = meanings.at(static_cast<size_t>(a.operation));
  const auto contrast = [&](const char* what, auto text_of) {
    return concat("the PEs disagree: ", what, " is ", text_of(a), " on PE ", pe_of_a, " and ",
                  text_of(b), " on PE ", pe_of_b);
  };
  if (a.operation != b.operation) {
    return contrast("the call", [](auto of) { return name_of(of.operation); });
  }
  if (a.type != b.type) {
    return contrast("the type", [](auto of) { return name_of(gshmem_type_t{of.type}); });
  }
  if (a.op != b.op) {
    return contrast("the operation", [](auto of) { return name_of(gshmem_reduce_op_t{of.op}); });
  }
  if (a.size != b.size) return contrast(meaning.size, [](auto of) { return of.size; });
  if (a.extra != b.extra) {
    return contrast(meaning.extra, [&](auto of) {
      const bool none = meaning.extra == block_offset && of.extra == UINT64_MAX;
      return none ? "none (NULL)" : concat(static_cast<int64_t>(of.extra));
    });
  }
  return contrast(meaning.number, [&](auto of) {
    return meaning.number == the_space ? name_of(gshmem_space_t{of.number}) : concat(of.number);
  });
}

}  // namespace gshmem::impl
