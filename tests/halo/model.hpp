// Random halos, and what an exchange must do to them, worked out cell by cell for every PE.
#pragma once

#include <functional>
#include <optional>

#include "harness/job.hpp"

namespace gshmem::test {

struct Ghost {
  size_t place;
  int owner;
  size_t index;
};

struct Part {
  std::vector<size_t> shapes[2];  // of the array of owned cells, and of that of ghosts
  std::vector<Ghost> ghosts;

  [[nodiscard]] size_t cells(int array) const;
};

struct Model {
  // Collective. `more_flags` may differ between PEs.
  using Create = std::function<gshmem_status_t(const std::vector<gshmem_field_t>& samples,
                                               int more_flags, gshmem_halo_t* halo)>;

  [[nodiscard]] const Part& mine() const { return parts[here->me]; }
  // What a call takes for a field of this PE. The second array is for a separate plan.
  void describe(std::vector<gshmem_field_t>& fields, gshmem_type_t type, size_t components,
                void* owned, void* ghosts) const;

  std::vector<Part> parts;
  bool is_separate = false;
  bool has_order = false;  // the ghosts are listed in the order in which a reduction takes them
  Create create;
};

// These are on the world team. `cells` is about the size of a PE's array.
Model random_grid(Random& random, size_t cells);
Model random_boxes(Random& random, size_t cells);
Model random_indices(Random& random, size_t cells);
Model random_model(Random& random, size_t cells);

// A field's arrays on this PE, before and after a call. Every PE passes the same arguments.
struct Contents {
  Contents(const Model& model, gshmem_type_t type, size_t components,
           std::optional<gshmem_reduce_op_t> op, uint64_t key);

  std::vector<Bytes> before;  // one array, or two in a separate plan
  std::vector<Bytes> after;
};

inline constexpr gshmem_type_t model_types[] = {
    GSHMEM_TYPE_INT8,  GSHMEM_TYPE_UINT16, GSHMEM_TYPE_INT32,         GSHMEM_TYPE_INT64,
    GSHMEM_TYPE_FLOAT, GSHMEM_TYPE_DOUBLE, GSHMEM_TYPE_FLOAT_COMPLEX, GSHMEM_TYPE_DOUBLE_COMPLEX};

}  // namespace gshmem::test
