// SPDX-License-Identifier: MIT
// Teams and their collectives. Include <gshmem/gshmem.hpp>.
#pragma once

#include <vector>

#include <gshmem/host/context.hpp>
#include <gshmem/host/request.hpp>

namespace gshmem {

class Job;

/// Where the block of each member lies in a buffer of Team::alltoallv(), in elements.
struct Blocks {
  const size_t* counts;
  const size_t* offsets;
};

/// An ordered set of PEs. A PE that a split leaves out gets an empty one, which tests false.
class Team : public detail::SharedHandle<gshmem_team_t> {
 public:
  using SharedHandle::SharedHandle;

  [[nodiscard]] int my_pe() const noexcept { return gshmem_team_my_pe(handle()); }
  [[nodiscard]] int n_pes() const noexcept { return gshmem_team_n_pes(handle()); }
  /// Returns -1 for a PE that is no member of `to`.
  [[nodiscard]] int translate(int pe, gshmem_team_t to) const noexcept {
    return gshmem_team_translate(handle(), pe, to);
  }
  [[nodiscard]] inline Job job() const;

  /// The context that every team has.
  [[nodiscard]] Context context() const { return Context(gshmem_team_ctx(handle()), owner()); }
  [[nodiscard]] Context create_context() const {
    auto* const context = detail::result_of<gshmem_ctx_t>(gshmem_ctx_create, handle());
    return Context(context,
                   {context, [team = owner()](gshmem_ctx_t made) { gshmem_ctx_destroy(made); }});
  }

  [[nodiscard]] Team split(int color, int key = 0) const {
    return adopt(detail::result_of<gshmem_team_t>(gshmem_team_split, handle(), color, key));
  }
  [[nodiscard]] Team split_strided(int start, int stride, int size) const {
    return adopt(
        detail::result_of<gshmem_team_t>(gshmem_team_split_strided, handle(), start, stride, size));
  }
  /// Returns the caller's row, then its column.
  [[nodiscard]] std::pair<Team, Team> split_2d(int width) const {
    gshmem_team_t row = nullptr;
    gshmem_team_t column = nullptr;
    check(gshmem_team_split_2d(handle(), width, &row, &column));
    return {adopt(row), adopt(column)};
  }

  // Collectives.

  void barrier() const { check(gshmem_barrier(handle())); }
  void sync() const { check(gshmem_sync(handle())); }
  template <class T>
  void broadcast(T* dest, const T* source, size_t count, int root) const {
    check(gshmem_broadcast(handle(), dest, source, detail::in_bytes<T>(count), root));
  }
  template <class T>
  void collect(T* dest, const T* source, size_t count) const {
    check(gshmem_collect(handle(), dest, source, detail::in_bytes<T>(count)));
  }
  /// `dest` may be null on all but the root.
  template <class T>
  void gather(detail::Same<T>* dest, const T* source, size_t count, int root) const {
    check(gshmem_gather(handle(), dest, source, detail::in_bytes<T>(count), root));
  }
  /// Likewise.
  template <class T>
  void reduce_to_root(detail::Same<T>* dest, const T* source, size_t count, Op op, int root) const {
    check(gshmem_reduce_to_root(handle(), dest, source, count, type_of<T>, detail::to_c(op), root));
  }
  template <class T>
  void alltoall(T* dest, const T* source, size_t count) const {
    check(gshmem_alltoall(handle(), dest, source, detail::in_bytes<T>(count)));
  }
  template <class T>
  void alltoall_strided(T* dest, size_t dest_stride, const T* source, size_t source_stride,
                        size_t count) const {
    check(gshmem_alltoall_strided(handle(), dest, detail::in_bytes<T>(dest_stride), source,
                                  detail::in_bytes<T>(source_stride), sizeof(T), count));
  }
  /// Returns the number of elements in the concatenation.
  template <class T>
  size_t collectv(T* dest, size_t capacity, const T* source, size_t count) const {
    return detail::result_of<size_t>(gshmem_collectv, handle(), dest, detail::in_bytes<T>(capacity),
                                     source, detail::in_bytes<T>(count)) /
           sizeof(T);
  }
  template <class T>
  void alltoallv(T* dest, Blocks dest_blocks, const T* source, Blocks source_blocks) const {
    check(gshmem_alltoallv(handle(), dest, all_in_bytes<T>(dest_blocks.counts).data(),
                           all_in_bytes<T>(dest_blocks.offsets).data(), source,
                           all_in_bytes<T>(source_blocks.counts).data(),
                           all_in_bytes<T>(source_blocks.offsets).data()));
  }

  /// Returns the root's `value`.
  template <class T>
  [[nodiscard]] T broadcast(T value, int root) const {
    broadcast(&value, &value, 1, root);
    return value;
  }
  /// Returns the combination of one value from each member.
  template <class T>
  [[nodiscard]] T reduce(T value, Op op) const {
    reduce(&value, &value, 1, op);
    return value;
  }

#define GSHMEM_REDUCTION_FORMS(name)                                                             \
  template <class T>                                                                             \
  void name(T* dest, const T* source, size_t count, Op op) const {                               \
    check(gshmem_##name(handle(), dest, source, count, type_of<T>, detail::to_c(op)));           \
  }                                                                                              \
  template <class T>                                                                             \
  Request name##_nb(T* dest, const T* source, size_t count, Op op) const {                       \
    return start(gshmem_##name##_nb, dest, source, count, type_of<T>, detail::to_c(op));         \
  }                                                                                              \
  template <class T>                                                                             \
  void name##_on_stream(T* dest, const T* source, size_t count, Op op, StreamRef stream) const { \
    check(gshmem_##name##_on_stream(handle(), dest, source, count, type_of<T>, detail::to_c(op), \
                                    stream));                                                    \
  }
  GSHMEM_REDUCTION_FORMS(reduce)
  GSHMEM_REDUCTION_FORMS(reduce_scatter)
  GSHMEM_REDUCTION_FORMS(inclusive_scan)
  GSHMEM_REDUCTION_FORMS(exclusive_scan)
#undef GSHMEM_REDUCTION_FORMS

  // The other non-blocking calls.

  Request barrier_nb() const { return start(gshmem_barrier_nb); }
  Request sync_nb() const { return start(gshmem_sync_nb); }
  template <class T>
  Request broadcast_nb(T* dest, const T* source, size_t count, int root) const {
    return start(gshmem_broadcast_nb, dest, source, detail::in_bytes<T>(count), root);
  }
  template <class T>
  Request collect_nb(T* dest, const T* source, size_t count) const {
    return start(gshmem_collect_nb, dest, source, detail::in_bytes<T>(count));
  }
  template <class T>
  Request gather_nb(detail::Same<T>* dest, const T* source, size_t count, int root) const {
    return start(gshmem_gather_nb, dest, source, detail::in_bytes<T>(count), root);
  }
  template <class T>
  Request alltoall_nb(T* dest, const T* source, size_t count) const {
    return start(gshmem_alltoall_nb, dest, source, detail::in_bytes<T>(count));
  }
  template <class T>
  Request reduce_to_root_nb(detail::Same<T>* dest, const T* source, size_t count, Op op,
                            int root) const {
    return start(gshmem_reduce_to_root_nb, dest, source, count, type_of<T>, detail::to_c(op), root);
  }

  // The other stream calls.

  void barrier_on_stream(StreamRef stream) const {
    check(gshmem_barrier_on_stream(handle(), stream));
  }
  void sync_on_stream(StreamRef stream) const { check(gshmem_sync_on_stream(handle(), stream)); }
  template <class T>
  void broadcast_on_stream(T* dest, const T* source, size_t count, int root,
                           StreamRef stream) const {
    check(gshmem_broadcast_on_stream(handle(), dest, source, detail::in_bytes<T>(count), root,
                                     stream));
  }
  template <class T>
  void collect_on_stream(T* dest, const T* source, size_t count, StreamRef stream) const {
    check(gshmem_collect_on_stream(handle(), dest, source, detail::in_bytes<T>(count), stream));
  }
  template <class T>
  void alltoall_on_stream(T* dest, const T* source, size_t count, StreamRef stream) const {
    check(gshmem_alltoall_on_stream(handle(), dest, source, detail::in_bytes<T>(count), stream));
  }
  template <class T>
  void alltoall_strided_on_stream(T* dest, size_t dest_stride, const T* source,
                                  size_t source_stride, size_t count, StreamRef stream) const {
    check(gshmem_alltoall_strided_on_stream(handle(), dest, detail::in_bytes<T>(dest_stride),
                                            source, detail::in_bytes<T>(source_stride), sizeof(T),
                                            count, stream));
  }
  /// The GPU stores the total, which is therefore in bytes.
  template <class T>
  void collectv_on_stream(T* dest, size_t capacity, const T* source, size_t count,
                          size_t* total_bytes, StreamRef stream) const {
    check(gshmem_collectv_on_stream(handle(), dest, detail::in_bytes<T>(capacity), source,
                                    detail::in_bytes<T>(count), total_bytes, stream));
  }
  /// The GPU reads the four arrays, which are therefore in bytes.
  void alltoallv_on_stream(void* dest, const size_t* dest_bytes, const size_t* dest_offsets,
                           const void* source, const size_t* source_bytes,
                           const size_t* source_offsets, StreamRef stream) const {
    check(gshmem_alltoallv_on_stream(handle(), dest, dest_bytes, dest_offsets, source, source_bytes,
                                     source_offsets, stream));
  }

 private:
  template <class Function, class... Arguments>
  Request start(Function function, Arguments... arguments) const {
    return {detail::result_of<gshmem_request_t>(function, handle(), arguments...), *this};
  }

  Team adopt(gshmem_team_t team) const {
    if (team == nullptr) return {};
    return Team(team,
                {team, [parent = owner(), unwinding = detail::Unwinding()](gshmem_team_t made) {
                   if (!unwinding) gshmem_team_destroy(made);
                 }});
  }

  // A null array stays null, for the library to refuse on every member.
  template <class T>
  std::vector<size_t> all_in_bytes(const size_t* elements) const {
    std::vector<size_t> bytes;
    for (int pe = 0; elements != nullptr && pe < n_pes(); ++pe) {
      bytes.push_back(detail::in_bytes<T>(elements[pe]));
    }
    return bytes;
  }
};

inline Team Context::team() const { return Team(gshmem_ctx_team(handle()), owner()); }

}  // namespace gshmem
