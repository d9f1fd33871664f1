#include "collective.hpp"

#include <memory>
#include <vector>

#include "transfer.hpp"

namespace gshmem::impl::fortran {
namespace {

// An argument as contiguous memory: itself, or else a packed copy on the host.
class Packed {
 public:
  enum Contents { keep, discard };

  Packed(gshmem_team_t team, Array array, Contents contents) : team_(team), array_(array) {
    if (!array || array.is_contiguous()) return;
    copy_ = std::make_unique_for_overwrite<char[]>(array.bytes());
    if (contents == keep) copy(job_of(team), Plan(array, packed(), Placement(array)));
  }

  [[nodiscard]] char* data() const { return copy_ ? copy_.get() : array_.data(); }

  void unpack() const {
    if (copy_) copy(job_of(team_), Plan(array_, Placement(array_), packed()));
  }

 private:
  [[nodiscard]] Placement packed() const { return {array_, copy_.get()}; }

  gshmem_team_t team_;
  Array array_;
  std::unique_ptr<char[]> copy_;
};

void require_member(gshmem_team_t team) {
  if (gshmem_team_job(team)) return;
  refuse(
      "the team is null or has been destroyed: this PE is no member of it, or its job is not "
      "running");
}

// Runs `check_arguments`, then `call(dest, source)` on contiguous memory, and unpacks the result.
// `old_dest` says whether the call may leave elements of the destination as they were.
template <class Check, class Call>
void run(gshmem_team_t team, Array dest, Array source, OptionalStream stream, Check check_arguments,
         Call call, Packed::Contents old_dest = Packed::discard) {
  const auto check_all = [&] {
    require_member(team);
    dest.require_storage();
    if (source) {
      source.require_storage();
      dest.require_type_of(source);
    }
    check_arguments();
  };
  if (stream) {  // which may not wait for a copy, nor for the other members
    check_all();
    return check(call(dest.contiguous_data(), (source ? source : dest).contiguous_data()));
  }
  together(team, [&](auto finish) {
    check_all();
    const Packed to(team, dest, source ? old_dest : Packed::keep);
    const Packed from(team, source, Packed::keep);
    finish(call(to.data(), (source ? from : to).data()));
    to.unpack();
  });
}

size_t members(gshmem_team_t team) { return gshmem_team_n_pes(team); }

// A reduction in the C library's terms.
struct Arithmetic {
  size_t count;
  gshmem_type_t type;
  gshmem_reduce_op_t op;
};

// As in MPI, the first dimension holds a value and its location.
gshmem_type_t pair_type(Array array) {
  if (array.rank() == 0 || array.extent(0) != 2) {
    refuse(array.name(), " is ", array.shape_text(),
           ", but needs a first extent of 2, for a value and its location");
  }
  const bool is_wide = array.element_bytes() == 8;
  if (is_wide || array.element_bytes() == 4) {
    if (array.category() == Category::integer)
      return is_wide ? GSHMEM_TYPE_2INT64 : GSHMEM_TYPE_2INT32;
    if (array.category() == Category::real)
      return is_wide ? GSHMEM_TYPE_2DOUBLE : GSHMEM_TYPE_2FLOAT;
  }
  refuse(array.name(), " is ", array.type_text(),
         ", but pairs are integers or reals of 4 or 8 bytes");
}

// Logicals are combined as integers. AND becomes a product, whose identity is a valid .true.
Arithmetic arithmetic_of(Array array, int op) {
  auto how = static_cast<gshmem_reduce_op_t>(op);
  if (op == GSHMEM_OP_MINLOC || op == GSHMEM_OP_MAXLOC) {
    return {array.size() / 2, pair_type(array), how};
  }
  if (array.category() == Category::logical && op != GSHMEM_OP_OR && op != GSHMEM_OP_XOR) {
    if (op != GSHMEM_OP_AND) refuse("logicals take GSHMEM_OP_AND, GSHMEM_OP_OR or GSHMEM_OP_XOR");
    how = GSHMEM_OP_PROD;
  }
  return {array.size(), library_type(array), how};
}

template <class Check>
void combine(Reduction call, gshmem_team_t team, Array dest, Array source, int op,
             OptionalStream stream, Check check_arguments) {
  run(team, dest, source, stream, check_arguments, [&](char* to, const char* from) {
    const auto [count, type, how] = arithmetic_of(dest, op);
    return stream ? call.on_stream(team, to, from, count, type, how, *stream)
                  : call.from_host(team, to, from, count, type, how);
  });
}

size_t elements_for_each(gshmem_team_t team, Array dest, Array source) {
  dest.require_size(source.size(), "as many as source");
  if (source.size() % members(team) != 0) {
    refuse("source has ", source.size(), " elements, which ", members(team),
           " members cannot share evenly");
  }
  return source.size() / members(team);
}

size_t even_stride(Array array) {
  if (array.is_contiguous()) return array.element_bytes();
  if (array.rank() > 1 || array.stride(0) < 0) {
    refuse(array.name(), " must be contiguous, or a rising section of rank 1");
  }
  return array.stride(0);
}

// Blocks given in elements, as bytes. Without offsets they follow each other.
struct ByteBlocks {
  ByteBlocks(gshmem_team_t team, const Blocks& blocks) {
    const auto& [array, counts, starts] = blocks;
    counts.require_size(members(team), "one for each member");
    if (starts) starts.require_size(members(team), "one for each member");
    size_t end = 0;
    for (size_t pe = 0; pe < members(team); ++pe) {
      const size_t start = starts ? starts.natural(pe) : end;
      end = start + counts.natural(pe);
      if (end > array.size() && end > start) {
        refuse(array.name(), " has ", array.size(), " elements but the block of member ", pe,
               " ends at ", end);
      }
      offsets.push_back(std::min(start, array.size()) * array.element_bytes());
      sizes.push_back((end - start) * array.element_bytes());
    }
  }

  std::vector<size_t> offsets;
  std::vector<size_t> sizes;
};

const size_t* sizes_for_gpu(gshmem_team_t team, Array sizes) {
  if (sizes.category() != Category::integer || sizes.element_bytes() != sizeof(size_t)) {
    refuse(sizes.name(), " is ", sizes.type_text(), " but must be integer(c_size_t)");
  }
  require_member(team);
  sizes.require_size(members(team), "one for each member");
  return reinterpret_cast<const size_t*>(sizes.contiguous_data());
}

}  // namespace

void synchronize(Synchronization call, gshmem_team_t team, OptionalStream stream) {
  require_member(team);
  if (stream) return check(call.on_stream(team, *stream));
  collective(team, call.from_host(team));
}

void broadcast(gshmem_team_t team, Array dest, Array source, int root, OptionalStream stream) {
  const auto check_shape = [&] {
    if (source) dest.require_shape_of(source);
  };
  run(team, dest, source, stream, check_shape, [&](char* to, const char* from) {
    return stream ? gshmem_broadcast_on_stream(team, to, from, dest.bytes(), root, *stream)
                  : gshmem_broadcast(team, to, from, dest.bytes(), root);
  });
}

void collect(gshmem_team_t team, Array dest, Array source, OptionalStream stream) {
  const auto check_size = [&] {
    dest.require_size(members(team) * source.size(), "the size of source for each member");
  };
  run(team, dest, source, stream, check_size, [&](char* to, const char* from) {
    return stream ? gshmem_collect_on_stream(team, to, from, source.bytes(), *stream)
                  : gshmem_collect(team, to, from, source.bytes());
  });
}

void collectv(gshmem_team_t team, Array dest, Array source, Array total) {
  size_t bytes = 0;
  const auto check_total = [&] {
    if (!total) return;
    total.require_scalar();
    total.set_integer(0, static_cast<int64_t>(dest.size()));  // fails if its kind is too small
    total.set_integer(0, 0);
  };
  const auto call = [&](char* to, const char* from) {
    return gshmem_collectv(team, to, dest.bytes(), from, source.bytes(), &bytes);
  };
  run(team, dest, source, nullptr, check_total, call, Packed::keep);
  if (total && bytes > 0) total.set_integer(0, static_cast<int64_t>(bytes / dest.element_bytes()));
}

void alltoall(gshmem_team_t team, Array dest, Array source, OptionalStream stream) {
  const auto call = [&](char* to, const char* from) {
    const size_t block = elements_for_each(team, dest, source) * source.element_bytes();
    return stream ? gshmem_alltoall_on_stream(team, to, from, block, *stream)
                  : gshmem_alltoall(team, to, from, block);
  };
  run(team, dest, source, stream, [] {}, call);
}

// alltoall() cannot choose this by itself: all members must make the same call of the library.
void alltoall_strided(gshmem_team_t team, Array dest, Array source, OptionalStream stream) {
  const auto strided = [&](auto call, auto... rest) {
    require_member(team);
    dest.require_type_of(source);
    return call(team, dest.data(), even_stride(dest), source.data(), even_stride(source),
                source.element_bytes(), elements_for_each(team, dest, source), rest...);
  };
  if (stream) return check(strided(gshmem_alltoall_strided_on_stream, *stream));
  together(team, [&](auto finish) { finish(strided(gshmem_alltoall_strided)); });
}

void alltoallv(gshmem_team_t team, const Blocks& dest, const Blocks& source) {
  const auto call = [&](char* to, const char* from) {
    const ByteBlocks in(team, dest);
    const ByteBlocks out(team, source);
    return gshmem_alltoallv(team, to, in.sizes.data(), in.offsets.data(), from, out.sizes.data(),
                            out.offsets.data());
  };
  run(team, dest.array, source.array, nullptr, [] {}, call, Packed::keep);
}

void reduce(Reduction call, gshmem_team_t team, Array dest, Array source, int op,
            OptionalStream stream) {
  combine(call, team, dest, source, op, stream, [&] {
    if (source) dest.require_shape_of(source);
  });
}

void reduce_scatter(gshmem_team_t team, Array dest, Array source, int op, OptionalStream stream) {
  const Reduction call{gshmem_reduce_scatter, gshmem_reduce_scatter_on_stream};
  combine(call, team, dest, source, op, stream, [&] {
    source.require_size(members(team) * dest.size(), "the size of dest for each member");
  });
}

gshmem_status_t collectv_on_stream(gshmem_team_t team, Array dest, Array source,
                                   size_t* total_bytes, gshmem_stream_t stream) {
  dest.require_type_of(source);
  return gshmem_collectv_on_stream(team, dest.contiguous_data(), dest.bytes(),
                                   source.contiguous_data(), source.bytes(), total_bytes, stream);
}

gshmem_status_t alltoallv_on_stream(gshmem_team_t team, const Blocks& dest, const Blocks& source,
                                    gshmem_stream_t stream) {
  dest.array.require_type_of(source.array);
  return gshmem_alltoallv_on_stream(
      team, dest.array.contiguous_data(), sizes_for_gpu(team, dest.sizes),
      sizes_for_gpu(team, dest.offsets), source.array.contiguous_data(),
      sizes_for_gpu(team, source.sizes), sizes_for_gpu(team, source.offsets), stream);
}

}  // namespace gshmem::impl::fortran
