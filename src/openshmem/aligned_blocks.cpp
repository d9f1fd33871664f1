#include "openshmem/aligned_blocks.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

#include "openshmem/ending.hpp"
#include "openshmem/state.hpp"

namespace gshmem::openshmem {
namespace {

// At the start of the mapping, before the block.
struct Record {
  Record* next;
  size_t mapped_bytes;
  void* block;
  size_t bytes;
  gshmem_window_t window;
};

Record* records;

Record*& link_to(const void* block) {
  Record** link = &records;
  while (*link != nullptr && (*link)->block != block) link = &(*link)->next;
  return *link;
}

void unmap(Record*& link) {
  Record* record = link;
  link = record->next;
  munmap(record, record->mapped_bytes);
}

bool map(size_t alignment, size_t bytes) {
  size_t total = 0;
  if (__builtin_add_overflow(alignment, bytes, &total)) return false;
  void* start = mmap(nullptr, total, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return false;
  const uintptr_t block = (reinterpret_cast<uintptr_t>(start) + alignment) & -alignment;
  records = new (start) Record{records, total, reinterpret_cast<void*>(block), bytes, nullptr};
  return true;
}

}  // namespace

void* allocate_aligned_block(size_t alignment, size_t bytes) {
  const int mine = map(alignment, bytes) ? 1 : 0;
  int all = 0;
  check(gshmem_reduce(state.world, &all, &mine, 1, GSHMEM_TYPE_INT32, GSHMEM_OP_MIN));
  if (mine == 0) {
    report("PE %d cannot map %zu bytes aligned to %zu", state.my_pe, bytes, alignment);
    return nullptr;
  }
  if (all != 0) {
    // Peers can load and store only whole pages of a window.
    const size_t pages = (bytes + getpagesize() - 1) & -static_cast<size_t>(getpagesize());
    const auto status = gshmem_window_create(state.job, records->block, pages, &records->window);
    if (survives(status)) return records->block;
    if (state.my_pe == 0) report("%s", gshmem_last_error());
  }
  unmap(records);
  return nullptr;
}

size_t size_of_aligned_block(const void* block) {
  const Record* record = link_to(block);
  return record != nullptr ? record->bytes : 0;
}

void free_aligned_block(void* block) {
  Record*& link = link_to(block);
  check(gshmem_window_destroy(link->window));
  unmap(link);
}

void unmap_aligned_blocks() {
  while (records != nullptr) unmap(records);
}

}  // namespace gshmem::openshmem
