#include "memory/pages/moves.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>

#include "support/descriptor.hpp"

namespace gshmem::impl {
namespace {

constexpr int read_write = PROT_READ | PROT_WRITE;

struct Moves {
  const Piece* first;
  const Piece* last;
  size_t page;
  int page_map;  // -1 where the kernel offers none
  OtherThreads others;
};

struct Copies {
  Piece* first;
  Piece* last;
};

GSHMEM_BARE size_t least(size_t a, size_t b) { return a < b ? a : b; }

GSHMEM_BARE int transfer(long system_call, int file, uintptr_t address, size_t bytes,
                         size_t offset) {
  for (size_t done = 0; done < bytes;) {
    const long moved = syscall(system_call, file, address + done, bytes - done, offset + done);
    if (moved == 0) return EIO;
    if (moved < 0 && errno != EINTR) return errno;
    if (moved > 0) done += moved;
  }
  return 0;
}

GSHMEM_BARE bool is_zero(uintptr_t page, size_t bytes) {
  const auto* words = reinterpret_cast<const uint64_t*>(page);
  for (size_t i = 0; i < bytes / sizeof *words; i += 4) {
    if ((words[i] | words[i + 1] | words[i + 2] | words[i + 3]) != 0) return false;
  }
  return true;
}

GSHMEM_BARE int write_used_pages(const Moves& moves, const Piece& piece, size_t at, size_t bytes) {
  constexpr uint64_t present_or_swapped = uint64_t{3} << 62;
  uint64_t states[move_step / 4096];
  const uintptr_t start = piece.pages.start + at;
  const size_t count = bytes / moves.page;
  const bool known =
      piece.anonymous && transfer(SYS_pread64, moves.page_map, reinterpret_cast<uintptr_t>(states),
                                  count * sizeof *states, start / moves.page * sizeof *states) == 0;
  for (size_t first = 0, i = 0; i <= count; ++i) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the kernel filled it
    const bool touched = i < count && (!known || (states[i] & present_or_swapped) != 0);
    if (touched && !is_zero(start + i * moves.page, moves.page)) continue;
    const size_t skipped = first * moves.page;
    if (const int error = transfer(SYS_pwrite64, piece.file, start + skipped,
                                   i * moves.page - skipped, piece.offset + at + skipped)) {
      return error;
    }
    first = i + 1;
  }
  return 0;
}

// Returns the address of the copy, or -1. Reading a hole through a mapping would fill it.
GSHMEM_BARE long read_used_pages(const Piece& piece, size_t at, size_t bytes) {
  const long copy = syscall(SYS_mmap, nullptr, bytes, read_write,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
  if (copy == -1) return -1;
  const size_t first = piece.offset + at;
  const size_t end = first + bytes;
  for (size_t next = first; next < end;) {
    const long found = syscall(SYS_lseek, piece.file, next, SEEK_DATA);
    if (found < 0 && errno == ENXIO) break;
    const size_t data = found < 0 ? next : least(found, end);
    next = least(syscall(SYS_lseek, piece.file, data, SEEK_HOLE), end);
    if (next <= data) next = end;
    if (const int error =
            transfer(SYS_pread64, piece.file, copy + (data - first), next - data, data)) {
      syscall(SYS_munmap, copy, bytes);
      errno = error;
      return -1;
    }
  }
  if (piece.protection != read_write) syscall(SYS_mprotect, copy, bytes, piece.protection);
  return copy;
}

GSHMEM_BARE int step_to_file(const Moves& moves, const Piece& piece, size_t at, size_t bytes) {
  if (const int error = write_used_pages(moves, piece, at, bytes)) return error;
  auto* const start = reinterpret_cast<void*>(piece.pages.start + at);
  const auto offset = static_cast<off_t>(piece.offset + at);
  constexpr int flags = MAP_SHARED | MAP_FIXED;
  // A hook on libc's mmap might need a lock that a paused thread holds.
  const bool mapped =
      moves.others == OtherThreads::run
          ? mmap(start, bytes, piece.protection, flags, piece.file, offset) != MAP_FAILED
          : syscall(SYS_mmap, start, bytes, piece.protection, flags, piece.file, offset) != -1;
  return mapped ? 0 : errno;
}

GSHMEM_BARE int step_from_file(const Moves& /*moves*/, const Piece& piece, size_t at,
                               size_t bytes) {
  const long copy = read_used_pages(piece, at, bytes);
  if (copy == -1) return errno;
  // Not libc's mremap: the hook of older UCX releases drops its last argument.
  if (syscall(SYS_mremap, copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
              piece.pages.start + at) == -1) {
    const int error = errno;
    syscall(SYS_munmap, copy, bytes);
    return error;
  }
  syscall(SYS_fallocate, piece.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, piece.offset + at,
          bytes);
  return 0;
}

template <auto step>
GSHMEM_BARE int in_steps(const void* argument) {
  const Moves moves = *static_cast<const Moves*>(argument);
  for (const Piece* piece = moves.first; piece != moves.last; ++piece) {
    const size_t bytes = piece->pages.end - piece->pages.start;
    for (size_t at = 0; at < bytes; at += move_step) {
      if (const int error = step(moves, *piece, at, least(move_step, bytes - at))) return error;
    }
  }
  return 0;
}

GSHMEM_BARE int copy_all(const void* argument) {
  const Copies copies = *static_cast<const Copies*>(argument);
  for (Piece* piece = copies.first; piece != copies.last; ++piece) {
    const long copy = read_used_pages(*piece, 0, piece->pages.end - piece->pages.start);
    if (copy == -1) return errno;
    piece->copy = reinterpret_cast<char*>(copy);
  }
  return 0;
}

// MPI and UCX cache which pages they gave to a NIC, and all of them hook libc's madvise to learn
// that some are going. On shared memory this call loses nothing.
void tell_registration_caches(std::span<const Piece> pieces) {
  for (const Piece& piece : pieces) {
    madvise(piece.pages.address(), piece.pages.bytes(), MADV_DONTNEED);
  }
}

}  // namespace

int move_to_file(std::span<const Piece> pieces, OtherThreads others) noexcept {
  const Descriptor page_map(open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC));
  const Moves moves{pieces.data(), pieces.data() + pieces.size(), page_size(), page_map.get(),
                    others};
  const int error = others == OtherThreads::run ? in_steps<step_to_file>(&moves)
                                                : run_bare(others, in_steps<step_to_file>, &moves);
  if (error == 0) tell_registration_caches(pieces);
  return error;
}

// If the buffer lay in a stack frame that has ended, the caller may be running on these pages.
int move_from_file(std::span<const Piece> pieces) noexcept {
  tell_registration_caches(pieces);
  const Moves moves{pieces.data(), pieces.data() + pieces.size(), page_size(), -1,
                    OtherThreads::run};
  return run_bare(OtherThreads::run, in_steps<step_from_file>, &moves);
}

int copy_from_file(std::span<Piece> pieces, OtherThreads others) noexcept {
  const Copies copies{pieces.data(), pieces.data() + pieces.size()};
  return run_bare(others, copy_all, &copies);
}

void exclude_holes_from_dumps(const Piece& piece) noexcept {
  // Small variables that are still zero lie at the edges of a hole.
  constexpr off_t margin = off_t{4} << 20;
  const auto first = static_cast<off_t>(piece.offset);
  const auto end = static_cast<off_t>(piece.offset + piece.pages.bytes());
  for (off_t hole = lseek(piece.file, first, SEEK_HOLE); hole >= 0 && hole < end;) {
    const off_t found = lseek(piece.file, hole, SEEK_DATA);
    const off_t data = found < 0 ? end : std::min(found, end);
    if (data - hole > 2 * margin) {
      madvise(piece.pages.address() + (hole - first) + margin, data - hole - 2 * margin,
              MADV_DONTDUMP);
    }
    hole = data < end ? lseek(piece.file, data, SEEK_HOLE) : end;
  }
}

}  // namespace gshmem::impl
