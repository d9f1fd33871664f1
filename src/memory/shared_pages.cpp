#include "memory/shared_pages.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <map>
#include <mutex>

#include "memory/headroom.hpp"
#include "memory/pages/moves.hpp"
#include "support/descriptor.hpp"
#include "support/error.hpp"

namespace gshmem::impl {

// A vast sparse file with the pages of many buffers. No offset is used twice.
struct PageFile {
  Descriptor descriptor;
  Descriptor spare;  // makes room to read the list of mappings, so that pages can always move back
  uint64_t inode = 0;
  size_t size = 0;
  size_t used = 0;
  size_t slots = 0;  // that are in use

  void hold_spare() { spare = Descriptor(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, 3)); }
  [[nodiscard]] bool backs(const Mapping& mapping) const {
    return mapping.inode == inode && mapping.name.starts_with("/memfd:gshmem-pages");
  }
};

// A range of bytes that belongs to one or more windows. Claims are disjoint, and their pages move
// only as they begin and end, so no page moves under the window of another job.
struct Claim {
  Span bytes;
  int users = 0;
  bool is_static = false;
  bool is_parents = false;  // in the child of a fork

  // Set if the bytes include a whole page.
  std::shared_ptr<PageFile> file;
  Range slot;  // in the file: the pages, and room for mremap to extend them into
  Span view;   // a second mapping of the pages, by which they are recognized

  [[nodiscard]] Span pages() const { return bytes.inner_pages(); }
  // Whether the page at this address is still the one that was shared.
  [[nodiscard]] bool has_page_at(uintptr_t address) const {
    if (is_static) return true;
    // The kernel refuses to requeue a futex to itself, and knows a shared futex by its page. With
    // other pages the call finds no waiters, and does nothing.
    const size_t offset = (address - pages().start) / page_size() * page_size();
    const long result = syscall(SYS_futex, pages().start + offset, FUTEX_CMP_REQUEUE_PI, 1, 0L,
                                view.start + offset, 0);
    return result < 0 && errno != EAGAIN && errno != EFAULT;
  }
};

namespace {

// Pages belong to the process, whichever jobs share them.
struct PageRegistry {
  std::mutex mutex;
  std::map<uintptr_t, std::shared_ptr<Claim>> claims;  // by their ends
  std::vector<std::shared_ptr<PageFile>> files;
  std::map<uintptr_t, uintptr_t> views;  // the library's own mappings of files: starts, by end
  bool has_static_data = false;
};

PageRegistry& registry();

Span map_view(int file, size_t offset, size_t bytes) {
  void* address =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, static_cast<off_t>(offset));
  if (address == MAP_FAILED) fail_errno("cannot map a window's buffer (see ulimit -v)");
  madvise(address, bytes, MADV_DONTDUMP);
  const auto start = reinterpret_cast<uintptr_t>(address);
  registry().views.emplace(start + bytes, start);
  return {start, start + bytes};
}

void unmap_view(Span view) {
  if (registry().views.erase(view.end) != 0) munmap(view.address(), view.bytes());
}

// The application's mappings of a range of the file. It may have moved or unmapped any of them.
void add_shared_pieces(std::vector<Piece>& pieces, const std::vector<Mapping>& mappings,
                       const PageFile& file, Range range) {
  for (const Mapping& mapping : mappings) {
    const auto view = registry().views.upper_bound(mapping.pages.start);
    const bool is_view = view != registry().views.end() && view->second <= mapping.pages.start;
    const size_t first = std::max(mapping.offset, range.offset);
    const size_t last = std::min(mapping.offset + mapping.pages.bytes(), range.end());
    if (!file.backs(mapping) || is_view || first >= last) continue;
    const uintptr_t start = mapping.pages.start + (first - mapping.offset);
    pieces.push_back(
        {{start, start + (last - first)}, mapping.protection, file.descriptor.get(), first});
  }
}

void check_move(int error) {
  if (error == ETIMEDOUT) {
    fail(GSHMEM_ERR_TIMEOUT, "another thread did not pause while the static data were to move");
  }
  errno = error;
  if (error != 0) fail_errno("cannot move the buffer's pages to shared memory");
}

void make_private(const Claim& claim) {
  std::vector<Piece> pieces;
  add_shared_pieces(pieces, mappings_in(claim.pages()), *claim.file, claim.slot);
  size_t in_place = 0;
  for (const Piece& piece : pieces) in_place += piece.pages.within(claim.pages()).bytes();
  if (in_place != claim.pages().bytes()) {
    pieces.clear();
    add_shared_pieces(pieces, mappings_in(all_addresses), *claim.file, claim.slot);
  }
  check_move(move_from_file(pieces));
}

void before_fork() {
  registry().mutex.lock();
  std::vector<Piece> pieces;
  const Outcome failure = attempt([&] {
    if (registry().files.empty()) return;
    // This stack changes after any copy. A buffer that lay here was in a frame that has ended.
    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    const auto found = registry().claims.upper_bound(frame);
    if (found != registry().claims.end() && found->second->pages().holds(frame)) {
      if (found->second->is_static) fail(GSHMEM_ERR_UNSUPPORTED, "the stack is static data");
      make_private(*found->second);
    }
    const std::vector<Mapping> mappings = mappings_in(all_addresses);
    for (const auto& file : registry().files) {
      add_shared_pieces(pieces, mappings, *file, {0, file->size});
    }
  });
  prepare_fork(std::move(pieces), !failure,
               registry().has_static_data ? OtherThreads::pause : OtherThreads::run);
}

void after_fork_in_parent() {
  finish_fork_in_parent();
  registry().mutex.unlock();
}

void after_fork_in_child() {
  finish_fork_in_child();
  for (const auto& [end, claim] : registry().claims) claim->is_parents = true;
  for (const auto& file : registry().files) {
    file->descriptor.reset();
    file->spare.reset();
  }
  registry().claims.clear();
  registry().files.clear();
  registry().has_static_data = false;
  registry().mutex.unlock();
}

// Never destroyed: a SharedPages may outlive the static objects.
PageRegistry& registry() {
  static PageRegistry* const instance = [] {
    auto made = std::make_unique<PageRegistry>();
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0) {
      throw std::bad_alloc();
    }
    return made.release();
  }();
  return *instance;
}

std::shared_ptr<PageFile> file_with_room(size_t bytes) {
  // Beyond this limit the kernel would send SIGXFSZ.
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  const size_t size = std::min(limit.rlim_cur, rlim_t{1} << 62) / page_size() * page_size();
  if (bytes > size) {
    fail(GSHMEM_ERR_NO_MEMORY, "shared memory counts as a file, and files are limited to ",
         size_text(size), " (raise ulimit -f)");
  }
  for (const auto& file : registry().files) {
    if (file->used + bytes <= std::min(file->size, size)) return file;
  }
  auto file = std::make_shared<PageFile>();
  file->descriptor = Descriptor(memfd_create("gshmem-pages", MFD_CLOEXEC));
  if (file->descriptor) file->hold_spare();
  struct stat status{};
  if (!file->spare || ftruncate(file->descriptor.get(), static_cast<off_t>(size)) != 0 ||
      fstat(file->descriptor.get(), &status) != 0) {
    fail_errno("cannot make shared memory");
  }
  file->inode = status.st_ino;
  file->size = size;
  return registry().files.emplace_back(std::move(file));
}

void check_movable(const Mapping& mapping) {
  const auto refuse = [&](const char* kind) {
    fail(GSHMEM_ERR_ARGUMENT, "the buffer lies in ", kind, mapping.name.empty() ? "" : " (",
         mapping.name, mapping.name.empty() ? "" : ")", ", which cannot be shared in place");
  };
  if ((mapping.protection & PROT_READ) == 0) refuse("memory that the CPU may not read");
  if ((mapping.protection & PROT_WRITE) == 0) refuse("read-only memory");
  if (mapping.name.starts_with("/dev/") && !mapping.name.starts_with("/dev/zero") &&
      !mapping.name.starts_with("/dev/shm/")) {
    refuse("a device's memory");
  }
  if (mapping.shared) refuse("a MAP_SHARED mapping");
  if (mapping.name.starts_with("/anon_hugepage")) refuse("a MAP_HUGETLB mapping");
}

// The old pages are freed as the move goes on, so it needs room for one step only.
void check_room(size_t bytes) {
  if (bytes < move_step / 16) return;
  const Headroom headroom = read_headroom();
  const size_t left = std::min(headroom.machine, headroom.cgroup);
  if (left / 2 >= std::min(bytes, move_step)) return;
  fail(GSHMEM_ERR_NO_MEMORY, left == headroom.cgroup ? "the job's cgroup" : "the node",
       " has only ", size_text(left), " left, too little to move the buffer to shared memory");
}

void share(Claim& claim) {
  const std::vector<Mapping> mappings = mappings_in(claim.bytes);
  uintptr_t next = claim.bytes.start;
  for (const Mapping& mapping : mappings) {
    if (!mapping.pages.holds(next)) break;
    check_movable(mapping);
    next = mapping.pages.end;
  }
  if (next < claim.bytes.end) {
    fail(GSHMEM_ERR_ARGUMENT, "the buffer is not mapped at ", reinterpret_cast<void*>(next));
  }
  const Span pages = claim.pages();
  if (pages.empty()) return;
  check_room(pages.bytes());

  PageFile& file = *(claim.file = file_with_room(pages.bytes()));
  const size_t gap = (file.size >> 20) / page_size() * page_size();
  claim.slot = {file.used, pages.bytes() + gap};
  file.used = claim.slot.end();
  ++file.slots;
  if (!claim.is_static) {
    claim.view = map_view(file.descriptor.get(), claim.slot.offset, pages.bytes());
  }
  std::vector<Piece> pieces;
  for (const Mapping& mapping : mappings) {
    const Span part = mapping.pages.within(pages);
    if (part.empty()) continue;
    pieces.push_back({part, mapping.protection, file.descriptor.get(),
                      claim.slot.offset + (part.start - pages.start), mapping.inode == 0});
  }
  check_move(move_to_file(pieces, claim.is_static ? OtherThreads::pause : OtherThreads::run));
  if (claim.is_static) std::ranges::for_each(pieces, exclude_holes_from_dumps);
}

// If that fails, the pages stay shared and usable. The caller still holds the claim.
void end_claim(Claim& claim) noexcept {
  registry().claims.erase(claim.bytes.end);
  unmap_view(claim.view);
  if (!claim.file) return;
  claim.file->spare.reset();
  const Outcome failure = attempt([&] { make_private(claim); });
  claim.file->hold_spare();
  if (failure) return;
  (void)fallocate(claim.file->descriptor.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  static_cast<off_t>(claim.slot.offset), static_cast<off_t>(claim.slot.bytes));
  if (--claim.file->slots == 0) std::erase(registry().files, claim.file);
}

// The claim that holds the first of the bytes. A new one takes as many of them as it can.
std::shared_ptr<Claim> claim_start_of(Span bytes, bool is_static) {
  const auto next = registry().claims.upper_bound(bytes.start);
  if (next != registry().claims.end()) {
    if (next->second->bytes.holds(bytes.start)) return next->second;
    bytes.end = std::min(bytes.end, next->second->bytes.start);
  }
  auto claim = std::make_shared<Claim>();
  claim->bytes = bytes;
  claim->is_static = is_static;
  registry().claims.emplace(bytes.end, claim);
  if (const Outcome failure = attempt([&] { share(*claim); })) {
    // Only with the other threads paused could static data move back.
    if (is_static) claim->file.reset();
    end_claim(*claim);
    throw Error(*failure);
  }
  return claim;
}

Span span_of(void* buffer, size_t bytes) {
  const auto address = reinterpret_cast<uintptr_t>(buffer);
  if (address >= all_addresses.end || bytes > all_addresses.end - address) {
    fail(GSHMEM_ERR_ARGUMENT, "no buffer of ", size_text(bytes), " can lie at ", buffer);
  }
  return {address, address + bytes};
}

}  // namespace

SharedPages::SharedPages(void* buffer, size_t bytes) : buffer_(span_of(buffer, bytes)) {
  const std::scoped_lock lock(registry().mutex);
  try {
    for (Span rest = buffer_; !rest.empty(); rest.start = claims_.back()->bytes.end) {
      Claim& claim = *claims_.emplace_back(claim_start_of(rest, false));
      ++claim.users;
      const Span part = claim.pages().within(buffer_.inner_pages());
      if (part.bytes() <= export_.part.bytes) continue;
      // The buffer of an older window may have been freed, and this one be other memory.
      const bool is_older = claim.users > 1;
      if (is_older && !(claim.has_page_at(part.start) && claim.has_page_at(part.end - 1))) continue;
      exported_claim_ = &claim;
      export_ = {{part.start - buffer_.start, part.bytes()},
                 claim.slot.offset + (part.start - claim.pages().start)};
    }
  } catch (const std::exception&) {
    release();
    throw;
  }
}

SharedPages::~SharedPages() {
  const std::scoped_lock lock(registry().mutex);
  release();
}

void SharedPages::release() noexcept {
  for (const auto& claim : claims_) {
    if (--claim->users == 0 && !claim->is_static && !claim->is_parents) end_claim(*claim);
  }
}

int SharedPages::descriptor() const {
  return exported_claim_ != nullptr ? exported_claim_->file->descriptor.get() : -1;
}

// A ragged end is not shared, so this checks the shared page next to it.
bool SharedPages::still_has(Range range) const {
  const size_t page = page_size();
  const Range part = export_.part;
  const auto has = [&](size_t offset) {
    const uintptr_t address = buffer_.start + offset;
    const bool is_ragged = offset - part.offset >= part.bytes;
    // This only asks whether the page is mapped.
    if (is_ragged && syscall(SYS_msync, address / page * page, page, MS_ASYNC) != 0) {
      return false;
    }
    return part.bytes == 0 || exported_claim_->has_page_at(
                                  buffer_.start + std::clamp(offset, part.offset, part.end() - 1));
  };
  const bool is_one_page = (buffer_.start + range.offset) % page + range.bytes <= page;
  return has(range.offset) && (is_one_page || has(range.end() - 1));
}

void share_static_data(void* start, size_t bytes) {
  const std::scoped_lock lock(registry().mutex);
  for (Span rest = span_of(start, bytes); !rest.empty();) {
    rest.start = claim_start_of(rest, true)->bytes.end;
    registry().has_static_data = true;
  }
}

MappedPages::MappedPages(int descriptor, const SharedPages::Export& exported)
    : skipped_(exported.part.offset) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_errno("cannot map another PE's buffer");
  const auto size = static_cast<size_t>(status.st_size);
  if (exported.file_offset > size || exported.part.bytes > size - exported.file_offset) {
    fail(GSHMEM_ERR_ARGUMENT, "another PE's buffer lies outside the memory that it shared");
  }
  const std::scoped_lock lock(registry().mutex);
  view_ = map_view(descriptor, exported.file_offset, exported.part.bytes);
}

MappedPages::~MappedPages() {
  const std::scoped_lock lock(registry().mutex);
  unmap_view(view_);
}

}  // namespace gshmem::impl
