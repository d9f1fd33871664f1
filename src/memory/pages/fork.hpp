// Gives the child of a fork private copies of pages that are shared in the parent.
#pragma once

#include <vector>

#include "memory/pages/moves.hpp"

namespace gshmem::impl {

// The three handlers of pthread_atfork. The copies are taken in the first, so its caller must
// neither allocate nor free after it. Without `complete`, or without memory for the copies, the
// child ends with a message.
void prepare_fork(std::vector<Piece> pieces, bool complete, OtherThreads others) noexcept;
void finish_fork_in_parent() noexcept;
void finish_fork_in_child() noexcept;

}  // namespace gshmem::impl
