#include "memory/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <gshmem/detail/compiler.hpp>

#include "memory/headroom.hpp"

namespace gshmem::impl {
namespace {

// Left for the application's next malloc and the kernel's page tables.
constexpr size_t margin = size_t{16} << 20;

size_t usable(size_t headroom) { return headroom - std::min(headroom, margin); }

void check_cgroup(const Headroom& headroom, size_t bytes) {
  if (bytes <= usable(headroom.cgroup)) return;
  fail(GSHMEM_ERR_NO_MEMORY, "the memory limit of the job (its cgroup) leaves only ",
       size_text(headroom.cgroup));
}

// Beyond this limit the kernel would send SIGXFSZ.
void check_file_limit(size_t size) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur) return;
  fail(GSHMEM_ERR_NO_MEMORY, "shared memory counts as a file, and files are limited to ",
       size_text(limit.rlim_cur), " (raise ulimit -f)");
}

rlim_t address_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur;
}

// For all copies of a region together: twice the memory, since freed blocks leave gaps.
size_t address_budget() {
  return std::min<size_t>(2 * sysconf(_SC_PHYS_PAGES) * page_size(), address_limit());
}

// The kernel places mappings next to each other, so under a limit they never get far from the
// first. Half way to address zero lie slots for one region each, which their first page claims.
Reservation claim_distant_slot() {
  constexpr size_t gib = size_t{1} << 30;
  const size_t slot = detail::round_up(address_budget() + gib, gib);
  const uintptr_t usual = detail::address_of(Reservation(page_size()).start());
  for (uintptr_t start = usual / 2 / slot * slot; start != 0; start -= slot) {
    Reservation claim(page_size(), reinterpret_cast<void*>(start));
    if (detail::address_of(claim.start()) == start) return claim;
  }
  fail(GSHMEM_ERR_NO_MEMORY, "there is no address space left for a heap (see ulimit -v)");
}

}  // namespace

size_t SharedMemory::possible_capacity(size_t n_local_pes) {
  size_t huge_pages = address_budget() / n_local_pes / huge_page;
  // valgrind and the sanitizers shrink the address space. Most of it stays the application's.
  constexpr size_t spare_factor = 12;
  const auto reserve = [&] {
    const Reservation trial(huge_pages * huge_page * n_local_pes * spare_factor);
  };
  while (address_limit() == RLIM_INFINITY && huge_pages > 1 && attempt(reserve)) huge_pages /= 2;
  return std::max<size_t>(huge_pages, 1) * huge_page;
}

SharedMemory::SharedMemory(const char* name, size_t capacity, size_t n_local_pes)
    : capacity_(capacity),
      n_local_pes_(n_local_pes),
      file_(memfd_create(name, MFD_CLOEXEC)),
      is_reserved_(address_limit() == RLIM_INFINITY) {
  if (!file_) fail_errno("cannot make shared memory");
  reservation_ =
      is_reserved_ ? Reservation(capacity * n_local_pes + huge_page) : claim_distant_slot();
}

SharedMemory::~SharedMemory() {
  if (is_reserved_) return;
  for (const auto& [pe, copy] : copies_) munmap(copy.start, copy.accessible);
}

void SharedMemory::share(NodeLink& link, const std::vector<int>& mapped_pes, int my_pe,
                         Region& region) {
  const std::vector<int>& local_pes = link.local_pes();
  const uintptr_t first = detail::round_up(detail::address_of(reservation_.start()) + 1, huge_page);
  const size_t bytes = is_reserved_ ? capacity_ : page_size();
  const int flags = MAP_SHARED | (is_reserved_ ? MAP_FIXED : MAP_FIXED_NOREPLACE);
  std::vector<char*> mappings(link.identities().size());
  link.share_descriptor(file_.get(), [&](int pe, Descriptor file) {
    const size_t slot = std::ranges::lower_bound(local_pes, pe) - local_pes.begin();
    auto* start = reinterpret_cast<char*>(first + slot * capacity_);
    if (mmap(start, bytes, PROT_NONE, flags, file.get(), 0) != start ||
        mprotect(start, page_size(), PROT_READ | PROT_WRITE) != 0) {
      fail_errno("cannot map another PE's memory");
    }
    madvise(start, bytes, MADV_DONTDUMP);
    copies_[pe] = {start, page_size(), std::ranges::binary_search(mapped_pes, pe)};
    if (copies_[pe].is_in_reach) mappings[pe] = start;
  });
  own_copy_ = mappings[my_pe];
  region.open(std::move(mappings), my_pe, capacity_);
}

void SharedMemory::set_accessible(size_t bytes) {
  bytes = std::max(bytes, page_size());
  for (auto& [pe, copy] : copies_) {
    if (resize(copy, bytes)) continue;
    for (auto& [other_pe, other] : copies_) resize(other, accessible_);
    fail(GSHMEM_ERR_NO_MEMORY, "there is no address space to map ", size_text(bytes),
         " of each of the node's ", n_local_pes_, " PEs (see ulimit -v)");
  }
  accessible_ = bytes;
}

bool SharedMemory::resize(Copy& copy, size_t bytes) const noexcept {
  if (!copy.is_in_reach || bytes == copy.accessible) return true;
  const auto [least, most] = std::minmax(bytes, copy.accessible);
  char* const edge = copy.start + least;
  const bool grows = bytes == most;
  if (is_reserved_) {
    if (mprotect(edge, most - least, grows ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) return false;
  } else if (!grows) {
    if (munmap(edge, most - least) != 0) return false;
  } else {
    const size_t page = page_size();
    if (mremap(edge - page, page, page + most - least, 0) == MAP_FAILED) return false;
    madvise(edge, most - least, MADV_DONTDUMP);
  }
  copy.accessible = bytes;
  return true;
}

void SharedMemory::check_room(size_t bytes) const {
  const Headroom headroom = read_headroom();
  if (bytes > usable(headroom.machine) / n_local_pes_) {
    fail(GSHMEM_ERR_NO_MEMORY, "the node has ", size_text(headroom.machine), " available for its ",
         n_local_pes_, " PEs");
  }
  check_cgroup(headroom, bytes);
}

void SharedMemory::commit(Range range) {
  check_file_limit(range.end());
  try {
    // The node's other PEs, which commit at the same time, may or may not share this PE's cgroup.
    // Near its limit, each therefore takes only pieces that all of them could take at once.
    for (size_t done = 0; done < range.bytes;) {
      size_t piece = range.bytes - done;
      if (range.bytes >= huge_page) {
        const Headroom headroom = read_headroom();
        piece =
            std::min(piece, std::max(usable(headroom.cgroup) / n_local_pes_ / 2, huge_page / 8));
        check_cgroup(headroom, piece);
      }
      allocate_pages({range.offset + done, piece});
      done += piece;
    }
  } catch (const std::exception&) {
    release(range);
    throw;
  }
}

void SharedMemory::allocate_pages(Range range) {
  // Some kernels undo a whole call at any signal, so a profiler's timer would starve a large one.
  constexpr size_t most_at_once = 4 * huge_page;
  for (size_t at = range.offset; at < range.end();) {
    const size_t bytes = std::min(most_at_once, range.end() - at);
    if (fallocate(file_.get(), 0, static_cast<off_t>(at), static_cast<off_t>(bytes)) == 0) {
      at += bytes;
    } else if (errno != EINTR) {
      fail_errno("cannot commit shared memory");
    }
  }
}

void SharedMemory::release(Range range) noexcept {
  const size_t start = detail::round_up(range.offset, page_size());
  const size_t end = range.end() / page_size() * page_size();
  if (start >= end) return;
  // MPI and UCX learn from libc's madvise that pages which they registered are going.
  if (own_copy_ != nullptr) madvise(own_copy_ + start, end - start, MADV_DONTNEED);
  (void)fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  static_cast<off_t>(start), static_cast<off_t>(end - start));
}

size_t SharedMemory::resident_bytes() const {
  struct stat status{};
  return fstat(file_.get(), &status) == 0 ? status.st_blocks * 512 : 0;
}

void SharedMemory::include_in_dumps(Range range, bool included) noexcept {
  madvise(own_copy_ + range.offset, range.bytes, included ? MADV_DODUMP : MADV_DONTDUMP);
}

}  // namespace gshmem::impl
