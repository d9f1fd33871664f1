#include "compat/segments.hpp"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "compat/addresses.hpp"
#include "compat/errors.hpp"
#include "compat/session.hpp"

namespace gshmem::compat {
namespace {

using Segment = ElfW(Phdr);

// The executable's own: the variables of shared objects are not symmetric.
std::span<const Segment> segments;
uintptr_t load_address;
Area relocated;  // written by the loader, and read-only after that

uint64_t* fingerprints;  // of every PE, or null if they are all equal

Area area_of(const Segment& segment) {
  return {load_address + segment.p_vaddr, load_address + segment.p_vaddr + segment.p_memsz};
}

bool holds(Area area, uintptr_t address, size_t bytes) {
  return address >= area.start && address < area.end && bytes <= area.end - address;
}

void find_program() {
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* /*unused*/) {
        segments = {object->dlpi_phdr, object->dlpi_phnum};
        load_address = object->dlpi_addr;
        return 1;
      },
      nullptr);
  for (const Segment& segment : segments) {
    if (segment.p_type == PT_GNU_RELRO) relocated = area_of(segment);
  }
}

// A writable segment, widened to whole pages so that peers can load and store all of it. Empty
// after the last.
Area writable_area(int index) {
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    Area area = area_of(segment);
    if (holds(relocated, area.start, 1)) area.start = relocated.end;
    if (area.start >= area.end || index-- > 0) continue;
    const uintptr_t mask = getpagesize() - 1;
    return {area.start & ~mask, (area.end + mask) & ~mask};
  }
  return {0, 0};
}

// FNV-1a.
void add_to_hash(uint64_t& hash, const void* data, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) {
    hash = (hash ^ static_cast<const unsigned char*>(data)[i]) * 0x100000001b3;
  }
}

bool hash_build_id(uint64_t& hash, const Segment& notes) {
  const size_t mask = notes.p_align == 8 ? 7 : 3;
  const Area area = area_of(notes);
  for (uintptr_t at = area.start; at + sizeof(ElfW(Nhdr)) <= area.end;) {
    const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(at);
    at = (at + sizeof *note + note->n_namesz + mask) & ~mask;
    if (note->n_type == NT_GNU_BUILD_ID && std::memcmp(note + 1, ELF_NOTE_GNU, 4) == 0) {
      add_to_hash(hash, reinterpret_cast<const void*>(at), note->n_descsz);
      return true;
    }
    at = (at + note->n_descsz + mask) & ~mask;
  }
  return false;
}

// From the file, since a debugger's breakpoints change the copy in memory.
void hash_contents(uint64_t& hash, const Segment& segment) {
  const int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  char block[16 << 10];
  for (size_t done = 0; done < segment.p_filesz; done += sizeof block) {
    const ssize_t bytes = pread(file, block, std::min(sizeof block, segment.p_filesz - done),
                                static_cast<off_t>(segment.p_offset + done));
    if (bytes > 0) add_to_hash(hash, block, bytes);
  }
  close(file);
}

// Equal for equal executables, and never 0. Sizes alone would not show variables that swap places.
uint64_t fingerprint() {
  uint64_t hash = 0xcbf29ce484222325;
  add_to_hash(hash, segments.data(), segments.size_bytes());
  for (const Segment& segment : segments) {
    if (segment.p_type == PT_NOTE && hash_build_id(hash, segment)) return hash | 1;
  }
  for (const Segment& segment : segments) {
    if (segment.p_type == PT_LOAD) hash_contents(hash, segment);
  }
  return hash | 1;
}

uint64_t largest_of_all(uint64_t mine) {
  check(gshmem_reduce(session.world, &mine, &mine, 1, GSHMEM_TYPE_UINT64, GSHMEM_OP_MAX));
  return mine;
}

// Collective. The other PEs have no bytes in these windows, so an access to them is refused.
void share_program(bool is_mine) {
  for (int index = 0;; ++index) {
    const Area area = is_mine ? writable_area(index) : Area{0, 0};
    auto* const start = reinterpret_cast<void*>(area.start);
    const size_t bytes = area.end - area.start;
    if (largest_of_all(bytes) == 0) return;
    gshmem_window_t window = nullptr;
    if (!survives(gshmem_share_static_data(start, bytes)) ||
        !survives(gshmem_window_create(session.job, start, bytes, &window))) {
      die("cannot make the global variables symmetric: %s", gshmem_last_error());
    }
    if (is_mine && index + 1 < n_areas) areas[index + 1] = area;
  }
}

// Handlers that were registered first prepare a fork last. So the child's copy of the variables is
// made once the program's own handlers have taken their locks.
__attribute__((constructor)) void register_fork_handlers() {
  (void)gshmem_share_static_data(nullptr, 0);
}

}  // namespace

void share_segments() {
  find_program();
  const uint64_t own = fingerprint();
  uint64_t mine = own;
  delete[] std::exchange(fingerprints, nullptr);
  // One round for each executable of the job.
  for (int round = 0;; ++round) {
    const uint64_t next = largest_of_all(mine);
    if (next == 0) return;
    if (round == 1) {
      fingerprints = new uint64_t[session.n_pes];
      check(gshmem_collect(session.world, fingerprints, &own, sizeof own));
    }
    if (round == 1 && session.my_pe == 0) {
      report(
          "the PEs run different executables. A global or static variable is symmetric only "
          "among PEs that run the same one; on the others it has 0 bytes.");
    }
    share_program(mine == next);
    if (mine == next) mine = 0;
  }
}

bool is_constant(const void* address, size_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  for (const Segment& segment : segments) {
    const bool read_only = segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0;
    if (read_only && holds(area_of(segment), start, bytes)) return true;
  }
  return holds(relocated, start, bytes);
}

bool runs_same_program(gshmem_team_t team, int pe) {
  return fingerprints == nullptr || fingerprints[gshmem_team_translate(team, pe, session.world)] ==
                                        fingerprints[session.my_pe];
}

}  // namespace gshmem::compat
