#include "memory/pages/moves.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cerrno>

#include "memory/pages/stop_the_world.hpp"
#include "support/descriptor.hpp"

namespace gshmem::impl {
namespace {

constexpr int read_write = PROT_READ | PROT_WRITE;

struct Moves {
  const Piece* first;
  const Piece* last;
  size_t page;
  int page_map;  // -1 where the kernel offers none
};

struct Loan {
  const Piece* piece;
  uintptr_t original;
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

GSHMEM_BARE void punch(int file, size_t offset, size_t bytes) {
  syscall(SYS_fallocate, file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes);
}

GSHMEM_BARE int map_file(const Piece& piece, size_t at, size_t bytes) {
  const long start = syscall(SYS_mmap, piece.pages.start + at, bytes, piece.protection,
                             MAP_SHARED | MAP_FIXED, piece.file, piece.offset + at);
  return start == -1 ? errno : 0;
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
  return copy;
}

GSHMEM_BARE int make_private(const Piece& piece, size_t at, size_t bytes) {
  const long copy = read_used_pages(piece, at, bytes);
  if (copy == -1) return errno;
  if (syscall(SYS_mprotect, copy, bytes, piece.protection) == 0 &&
      syscall(SYS_mremap, copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
              piece.pages.start + at) != -1) {
    return 0;
  }
  const int error = errno;
  syscall(SYS_munmap, copy, bytes);
  return error;
}

GSHMEM_BARE int step_to_file(const Moves& moves, const Piece& piece, size_t at, size_t bytes) {
  punch(piece.file, piece.offset + at, bytes);
  const int error = write_used_pages(moves, piece, at, bytes);
  return error != 0 ? error : map_file(piece, at, bytes);
}

GSHMEM_BARE int step_from_file(const Moves& /*moves*/, const Piece& piece, size_t at,
                               size_t bytes) {
  const int error = make_private(piece, at, bytes);
  if (error == 0 && piece.in_place) punch(piece.file, piece.offset + at, bytes);
  return error;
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

GSHMEM_BARE int start_loan(const void* argument) {
  const Loan& loan = *static_cast<const Loan*>(argument);
  const Piece& piece = *loan.piece;
  const size_t bytes = piece.pages.end - piece.pages.start;
  if (const int error = make_private(piece, 0, bytes)) return error;
  const auto* now = reinterpret_cast<const volatile char*>(piece.pages.start);
  for (size_t i = 0; i < bytes; ++i) reinterpret_cast<char*>(loan.original)[i] = now[i];
  return 0;
}

GSHMEM_BARE int end_loan(const void* argument) {
  const Loan& loan = *static_cast<const Loan*>(argument);
  const Piece& piece = *loan.piece;
  const size_t bytes = piece.pages.end - piece.pages.start;
  const auto* now = reinterpret_cast<const char*>(piece.pages.start);
  const auto* original = reinterpret_cast<const char*>(loan.original);
  for (size_t first = 0, i = 0; i <= bytes; ++i) {
    if (i < bytes && now[i] != original[i]) continue;
    if (const int error = transfer(SYS_pwrite64, piece.file, piece.pages.start + first, i - first,
                                   piece.offset + first)) {
      return error;
    }
    first = i + 1;
  }
  return map_file(piece, 0, bytes);
}

// MPI libraries cache which pages they gave to a network card, and watch libc's madvise to learn
// of changes. On shared memory this call loses nothing.
void tell_registration_caches(std::span<const Piece> pieces) {
  for (const Piece& piece : pieces) {
    madvise(piece.pages.address(), piece.pages.bytes(), MADV_DONTNEED);
  }
}

}  // namespace

int move_to_file(std::span<const Piece> pieces) noexcept {
  if (pieces.empty()) return 0;
  const Descriptor page_map(open("/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC));
  const Moves moves{pieces.data(), pieces.data() + pieces.size(), page_size(), page_map.get()};
  const int error = stop_the_world(in_steps<step_to_file>, &moves);
  if (error == 0) tell_registration_caches(pieces);
  return error;
}

int move_from_file(std::span<const Piece> pieces) noexcept {
  if (pieces.empty()) return 0;
  tell_registration_caches(pieces);
  const Moves moves{pieces.data(), pieces.data() + pieces.size(), page_size(), -1};
  return stop_the_world(in_steps<step_from_file>, &moves);
}

void discard(int file, size_t offset, size_t bytes) noexcept { punch(file, offset, bytes); }

char* copy_of(const Piece& piece) noexcept {
  const long copy = read_used_pages(piece, 0, piece.pages.bytes());
  if (copy == -1) return nullptr;
  syscall(SYS_mprotect, copy, piece.pages.bytes(), piece.protection);
  return reinterpret_cast<char*>(copy);
}

int borrow(const Piece& piece, char* original) noexcept {
  const Loan loan{&piece, reinterpret_cast<uintptr_t>(original)};
  return stop_the_world(start_loan, &loan);
}

int give_back(const Piece& piece, const char* original) noexcept {
  const Loan loan{&piece, reinterpret_cast<uintptr_t>(original)};
  return stop_the_world(end_loan, &loan);
}

}  // namespace gshmem::impl
