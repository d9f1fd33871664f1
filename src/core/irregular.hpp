// Indexed transfers and accumulates: their arguments, and their way from the host and on streams.
#pragma once

#include "core/context.hpp"

namespace gshmem::impl {

// One call. The two functions that make it check all that does not depend on the PE.
class IrregularCall {
 public:
  // `kind` is an indexed put or get.
  static IrregularCall transfer(net::OpKind kind, const void* remote, const size_t* indices,
                                const void* local, size_t block_bytes, size_t count);
  // `kind` is an accumulate, and `elements` is in elements of the type.
  static IrregularCall accumulate(net::OpKind kind, void* dest, const size_t* indices,
                                  const void* source, const net::Layout& elements,
                                  gshmem_type_t type, gshmem_reduce_op_t op);

  // `pe` is a member of the context's team.
  void run(const Context& context, int pe, Completion when);
  void enqueue(const Context& context, int pe, gshmem_stream_t stream);

 private:
  IrregularCall(const net::Op& op, const void* remote, const size_t* indices);

  [[nodiscard]] const char* remote_name() const { return op_.fetches() ? "source" : "dest"; }
  [[nodiscard]] const char* local_name() const { return op_.row().sends_data ? "source" : "dest"; }
  // Finds and checks the target, as far as the host can read it.
  void aim(const Context& context, int pe);
  void check_own_blocks() const;

  net::Op op_;
  char* remote_;
  const size_t* indices_;  // the caller's, in any memory
};

}  // namespace gshmem::impl
