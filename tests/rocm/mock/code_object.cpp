// Finds a kernel's name in the ELF image that the runtime has loaded into GPU memory.
#include <elf.h>

#include <cstring>

#include "kernels.hpp"
#include "page_table.hpp"

namespace gshmem::mock {
namespace {

constexpr uint64_t page_bytes = 4096;

template <class T>
const T* part(const char* image, uint64_t offset) {
  return reinterpret_cast<const T*>(image + offset);
}

// The value of an entry of the dynamic section.
uint64_t dynamic_entry(const char* image, int64_t tag) {
  const auto* header = part<Elf64_Ehdr>(image, 0);
  for (const auto& segment : std::span(part<Elf64_Phdr>(image, header->e_phoff), header->e_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry = part<Elf64_Dyn>(image, segment.p_vaddr); entry->d_tag != DT_NULL;
         ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

std::string_view symbol_in(const char* image, uint64_t offset) {
  // The hash table's second word is the number of symbols.
  const uint32_t count = part<uint32_t>(image, dynamic_entry(image, DT_HASH))[1];
  for (const auto& symbol :
       std::span(part<Elf64_Sym>(image, dynamic_entry(image, DT_SYMTAB)), count)) {
    if (symbol.st_value == offset) return image + dynamic_entry(image, DT_STRTAB) + symbol.st_name;
  }
  return {};
}

}  // namespace

// Descriptors lie in an image's first segment, which begins with its header.
std::string_view symbol_at(int gpu, uint64_t descriptor) {
  const Mapping mapping = PageTable::of_process().find(gpu, descriptor);
  for (uint64_t page = descriptor / page_bytes * page_bytes; page >= mapping.start;
       page -= page_bytes) {
    if (std::memcmp(mapping.at(page), ELFMAG, SELFMAG) == 0) {
      return symbol_in(mapping.at(page), descriptor - page);
    }
  }
  return {};
}

}  // namespace gshmem::mock
