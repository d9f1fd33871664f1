#include "page_table.hpp"

#include <linux/kfd_ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "fault.hpp"
#include "requests.hpp"

namespace gshmem::mock {
namespace {

void* pointer(uint64_t address) { return reinterpret_cast<void*>(address); }

void replace_pages(uint64_t start, uint64_t bytes, int file, uint64_t offset) {
  const int kind = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
  if (mmap(pointer(start), bytes, PROT_NONE, kind | MAP_FIXED, file, offset) == MAP_FAILED) {
    throw Refusal{ENOMEM};
  }
}

template <class Mappings>
auto holder(Mappings& mappings, uint64_t address) {
  auto found = mappings.upper_bound(address);
  if (found == mappings.begin()) return mappings.end();
  --found;
  return found->second.holds(address, 1) ? found : mappings.end();
}

}  // namespace

PageTable::PageTable()
    : protection_key_(pkey_alloc(0, PKEY_DISABLE_ACCESS)),
      svm_{{0, {.bytes = UINT64_MAX, .is_coherent = true}}} {}

PageTable& PageTable::of_process() {
  static auto* table = new PageTable;  // GPUs run on while the process exits
  return *table;
}

void PageTable::admit_thread() const { pkey_set(protection_key_, 0); }

void PageTable::map_buffer(int gpu, const Buffer& buffer, uint64_t offset, uint64_t start,
                           uint64_t bytes) {
  const Buffer::Description found = buffer.description();
  const int owner = (found.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0 ? found.gpu : the_host;
  const bool is_reachable =
      owner == the_host || owner == gpu || machine().model.to_peers != Link::none;
  if (!is_reachable || offset + bytes > found.bytes) throw Refusal{EINVAL};
  add(gpu, {start, bytes, start, owner, (found.flags & coherent_flags) != 0}, buffer.file(),
      offset);
}

void PageTable::map_host_pages(int gpu, uint64_t pages, uint64_t start, uint64_t bytes,
                               bool is_coherent) {
  if (pages == start) set_cpu_access(start, true);
  // Otherwise `start` gets blank pages, through which kernel_memory.cpp passes each access.
  add(gpu, {start, bytes, pages, the_host, is_coherent}, -1, 0);
}

void PageTable::add(int gpu, const Mapping& mapping, int file, uint64_t offset) {
  const std::scoped_lock lock(mutex_);
  if (!buffers_.contains(mapping.start) && !with_cpu_access_.contains(mapping.start)) {
    replace_pages(mapping.start, mapping.bytes, file, offset);
    pkey_mprotect(pointer(mapping.start), mapping.bytes, PROT_READ | PROT_WRITE, protection_key_);
    madvise(pointer(mapping.start), mapping.bytes, MADV_DONTFORK);
  }
  buffers_.try_emplace(mapping.start, mapping).first->second.gpus.set(gpu);
  ++generation_;
}

void PageTable::unmap(GpuSet gpus, uint64_t start) {
  const std::scoped_lock lock(mutex_);
  const auto found = buffers_.find(start);
  if (found == buffers_.end()) return;
  ++generation_;
  if ((found->second.gpus &= ~gpus).any()) return;
  if (!with_cpu_access_.contains(start)) replace_pages(start, found->second.bytes, -1, 0);
  buffers_.erase(found);
}

void PageTable::set_cpu_access(uint64_t start, bool has_access) {
  const std::scoped_lock lock(mutex_);
  has_access ? (void)with_cpu_access_.insert(start) : (void)with_cpu_access_.erase(start);
}

void PageTable::note_alias(uint64_t pages, uint64_t alias) {
  const std::scoped_lock lock(mutex_);
  const auto found = buffers_.find(alias);
  if (found == buffers_.end() || found->second.pages != pages) return;
  found->second.pages = alias;
  with_cpu_access_.insert(alias);
  ++generation_;
}

template <class Change>
void PageTable::change_svm(uint64_t start, uint64_t bytes, Change change) {
  const std::scoped_lock lock(mutex_);
  const auto split_at = [&](uint64_t address) {
    Mapping& before = holder(svm_, address)->second;
    Mapping after = before;
    after.start = after.pages = address;
    before.bytes = address - before.start;
    after.bytes -= before.bytes;
    return svm_.insert_or_assign(address, after).first;
  };
  const auto first = split_at(start);
  std::for_each(first, split_at(start + bytes), [&](auto& entry) { change(entry.second); });
  ++generation_;
}

void PageTable::set_svm_access(int gpu, uint64_t start, uint64_t bytes, bool has_access) {
  change_svm(start, bytes, [&](Mapping& range) { range.gpus.set(gpu, has_access); });
}

void PageTable::set_svm_coherence(uint64_t start, uint64_t bytes, bool is_coherent) {
  change_svm(start, bytes, [&](Mapping& range) { range.is_coherent = is_coherent; });
}

Mapping PageTable::find(int gpu, uint64_t address) {
  const std::scoped_lock lock(mutex_);
  if (const auto buffer = holder(buffers_, address); buffer != buffers_.end()) {
    if (buffer->second.gpus.test(gpu)) return buffer->second;
    const int owner = buffer->second.owner;
    fault("memory access fault: GPU ", gpu, " has not mapped ", pointer(address), ", a buffer of ",
          owner == the_host ? "the host" : impl::concat("GPU ", owner));
  }
  const auto range = holder(svm_, address);
  if (range == svm_.end() || !(range->second.gpus.test(gpu) || retries_faults)) {
    fault("memory access fault: GPU ", gpu, " has nothing at ", pointer(address));
  }
  // Buffers may lie inside the range.
  Mapping between = range->second;
  uint64_t end = between.start + between.bytes;
  auto next = buffers_.upper_bound(address);
  if (next != buffers_.end()) end = std::min(end, next->first);
  if (next != buffers_.begin()) {
    --next;
    between.start = between.pages = std::max(between.start, next->first + next->second.bytes);
  }
  between.bytes = end - between.start;
  return between;
}

char* PageTable::translate(int gpu, uint64_t address, uint64_t bytes) {
  Mapping mapping = find(gpu, address);
  char* const start = mapping.at(address);
  while (mapping.start + mapping.bytes - address < bytes) {
    const uint64_t next = mapping.start + mapping.bytes;
    mapping = find(gpu, next);
    if (mapping.at(next) != start + (next - address)) {
      fault("GPU ", gpu, " runs off the end of a buffer at ", pointer(next));
    }
  }
  return start;
}

void copy_words(char* dest, const char* source, uint64_t bytes) {
  const auto copy = [&]<class Word>(Word) {
    const auto bits = reinterpret_cast<uintptr_t>(dest) | reinterpret_cast<uintptr_t>(source);
    if ((bits | bytes) % sizeof(Word) != 0) return false;
    for (uint64_t at = 0; at < bytes; at += sizeof(Word)) {
      *reinterpret_cast<volatile Word*>(dest + at) =
          *reinterpret_cast<const volatile Word*>(source + at);
    }
    return true;
  };
  if (!copy(uint64_t{}) && !copy(uint32_t{}) && !copy(uint16_t{}))
    std::memmove(dest, source, bytes);
}

void gpu_copy(int gpu, uint64_t dest, uint64_t source, uint64_t bytes) {
  if (bytes == 0) return;
  PageTable& table = PageTable::of_process();
  copy_words(table.translate(gpu, dest, bytes), table.translate(gpu, source, bytes), bytes);
}

void gpu_fill(int gpu, uint64_t dest, uint64_t bytes, const void* pattern, uint64_t pattern_bytes) {
  if (bytes == 0) return;
  char* const start = PageTable::of_process().translate(gpu, dest, bytes);
  uint64_t done = std::min(bytes, pattern_bytes);
  std::memcpy(start, pattern, done);
  for (; done < bytes; done *= 2) std::memcpy(start + done, start, std::min(done, bytes - done));
}

}  // namespace gshmem::mock
