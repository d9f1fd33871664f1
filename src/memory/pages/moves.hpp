// Exchanges the memory behind addresses for other memory with the same contents. The functions
// return 0 or an errno value, call no malloc, and leave every page usable when they fail. One
// thread at a time calls them.
#pragma once

#include <span>

#include "memory/pages/mappings.hpp"
#include "memory/pages/stop_the_world.hpp"

namespace gshmem::impl {

// Pages and their place in a file.
struct Piece {
  Span pages;
  int protection = 0;
  int file = -1;
  size_t offset = 0;
  bool anonymous = false;  // so a page that is neither in memory nor in swap is zero
  char* copy = nullptr;
};

// The most memory that a move holds twice.
inline constexpr size_t move_step = size_t{16} << 20;

// Pages of zeros stay holes in the file. A thread that is not paused may only read the pages.
int move_to_file(std::span<const Piece> pieces, OtherThreads others) noexcept;
int move_from_file(std::span<const Piece> pieces) noexcept;

// Gives each piece a private copy at some other address.
int copy_from_file(std::span<Piece> pieces, OtherThreads others) noexcept;

// Leaves the file's large holes out of core dumps, which would commit them.
void exclude_holes_from_dumps(const Piece& piece) noexcept;

// The three handlers of pthread_atfork, which give the child private copies of the pieces. The
// first takes the copies, so its caller must neither allocate nor free afterwards. Without
// `complete`, or without memory for the copies, the child ends with a message.
void prepare_fork(std::vector<Piece> pieces, bool complete, OtherThreads others) noexcept;
void finish_fork_in_parent() noexcept;
void finish_fork_in_child() noexcept;

}  // namespace gshmem::impl
