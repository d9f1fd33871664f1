#include "windows.hpp"

#include <sys/mman.h>

#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "shapes.hpp"
#include "together.hpp"

namespace gshmem::impl::fortran {
namespace {

size_t own_bytes(gshmem_window_t window) {
  return gshmem_window_bytes(window, gshmem_my_pe(gshmem_window_job(window)));
}

struct UnevenWindow {
  UnevenWindow(gshmem_window_t window, const Array& array, Shapes all)
      : handle(window), buffer(array.data()), bytes(array.bytes()), shapes(std::move(all)) {
    if (auto* const end = static_cast<char*>(gshmem_window_at(window, bytes))) {
      names = alias = end - bytes;
    }
    ++n_uneven_windows;
  }
  UnevenWindow(const UnevenWindow&) = delete;
  UnevenWindow& operator=(const UnevenWindow&) = delete;
  ~UnevenWindow() {
    if (alias && alias != names) munmap(alias, bytes);
    --n_uneven_windows;
  }

  gshmem_window_t handle;
  char* buffer;
  size_t bytes;
  Shapes shapes;
  // The start of a range in which the C library takes every offset of every PE. It has one that
  // only names places, unless the caller's buffer is the longest.
  char* names = buffer;
  // The start of a range whose addresses mean offsets and not positions: the library's, or else one
  // that is reserved on demand.
  char* alias = nullptr;
};

// The buffers and aliases of the uneven windows, by job and address.
class Registry {
 public:
  struct Place {
    std::shared_ptr<UnevenWindow> window;  // null if the address lies in none
    ptrdiff_t offset = 0;
    bool in_alias = false;
  };

  // Never destroyed, so that exit handlers can use it.
  static Registry& get() {
    static auto* const registry = new Registry;
    return *registry;
  }

  Place find(gshmem_job_t job, const void* address) const {
    const std::shared_lock lock(mutex_);
    const Key wanted = key(job, address);
    const auto range = first_ending_after(wanted);
    if (range == ranges_.end() || range->first > wanted) return {};
    const auto& [start, window] = *range;
    if (gshmem_window_job(window->handle) != job) return {};  // C code has destroyed it
    return {window, static_cast<ptrdiff_t>(wanted.second - start.second),
            start != key(job, window->buffer)};
  }

  void add(gshmem_job_t job, const std::shared_ptr<UnevenWindow>& window) {
    const std::scoped_lock lock(mutex_);
    insert(job, window->buffer, window);
    if (window->alias) insert(job, window->alias, window);
  }

  char* alias_of(gshmem_job_t job, const std::shared_ptr<UnevenWindow>& window) {
    const std::scoped_lock lock(mutex_);
    if (window->alias) return window->alias;
    void* const start = mmap(nullptr, window->bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) fail_errno("cannot reserve address space (see ulimit -v)");
    window->alias = static_cast<char*>(start);
    insert(job, start, window);
    return window->alias;
  }

  // Forgets every window of the job that has any of these addresses.
  void remove(gshmem_job_t job, const void* start, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    erase(job, key(job, start), bytes);
  }

 private:
  using Key = std::pair<uintptr_t, uintptr_t>;
  using Ranges = std::map<Key, std::shared_ptr<UnevenWindow>>;

  static Key key(gshmem_job_t job, const void* address) {
    return {reinterpret_cast<uintptr_t>(job), reinterpret_cast<uintptr_t>(address)};
  }

  [[nodiscard]] Ranges::const_iterator first_ending_after(Key address) const {
    const auto next = ranges_.upper_bound(address);
    if (next == ranges_.begin()) return next;
    const auto& [start, window] = *std::prev(next);
    return Key{start.first, start.second + window->bytes} > address ? std::prev(next) : next;
  }

  void insert(gshmem_job_t job, const void* start, const std::shared_ptr<UnevenWindow>& window) {
    erase(job, key(job, start), window->bytes);
    ranges_[key(job, start)] = window;
  }

  void erase(gshmem_job_t job, Key start, size_t bytes) {
    while (bytes > 0) {
      const auto range = first_ending_after(start);
      if (range == ranges_.end() || range->first >= Key{start.first, start.second + bytes}) return;
      const auto window = range->second;
      ranges_.erase(key(job, window->buffer));
      ranges_.erase(key(job, window->alias));
    }
  }

  mutable std::shared_mutex mutex_;
  Ranges ranges_;
};

gshmem_job_t job_of_window(gshmem_window_t window) {
  auto* const job = gshmem_window_job(window);
  if (!job) refuse("the window has not been made, or it has been destroyed, or its job has ended");
  return job;
}

// Cuts a contiguous section down to the fewest elements, columns or planes that hold `bytes`.
void keep_first(CFI_cdesc_t& section, size_t bytes) {
  const auto wanted = static_cast<ptrdiff_t>(bytes);
  for (CFI_dim_t& axis : std::span(&section.dim[0], section.rank)) {
    if (axis.extent > 1) axis.extent = std::min(axis.extent, (wanted + axis.sm - 1) / axis.sm);
  }
}

}  // namespace

void create_window(gshmem_job_t job, Array buffer, gshmem_window_t& window) {
  window = nullptr;
  auto* const world = world_of(job);
  std::vector<Shapes::Offer> offers;
  together(world, [&](auto finish) {
    buffer.require_storage();
    (void)buffer.contiguous_data();
    const Shapes::Offer mine(buffer);
    offers.resize(gshmem_n_pes(job));
    finish(gshmem_collect(world, offers.data(), &mine, sizeof mine));
  });
  Shapes shapes(offers, gshmem_my_pe(job), buffer.element_bytes());
  collective(world, gshmem_window_create(job, buffer.data(), buffer.bytes(), &window));
  // Windows cannot overlap, so any that is recorded here has been destroyed by C code.
  Registry::get().remove(job, buffer.data(), buffer.bytes());
  if (!shapes.are_uneven()) return;
  Registry::get().add(job, std::make_shared<UnevenWindow>(window, buffer, std::move(shapes)));
}

void destroy_window(gshmem_window_t& window) {
  auto* const job = job_of_window(window);
  const void* const buffer = gshmem_window_at(window, 0);
  const size_t bytes = own_bytes(window);
  const gshmem_status_t status = forget(window, gshmem_window_destroy(window));
  if (!window) Registry::get().remove(job, buffer, bytes);
  collective(gshmem_world(job), status);
}

void forget_windows(gshmem_job_t job) { Registry::get().remove(job, nullptr, SIZE_MAX); }

// A pointer made from the result has another PE's shape. So unless the caller's array is laid out
// like all others and is the longest, the result must not lie in it.
void find_in_window(gshmem_window_t window, Array offset, void*& address) {
  auto* const job = job_of_window(window);
  const size_t bytes = scalar_natural(offset);
  address = gshmem_window_at(window, bytes);
  if (!address) refuse("offset is ", bytes, " but no PE's buffer is that long");
  const auto uneven = Registry::get().find(job, address).window;
  if (uneven && (uneven->names != uneven->buffer || uneven->shapes.common_bytes() != SIZE_MAX)) {
    address = Registry::get().alias_of(job, uneven) + bytes;
  }
}

void size_window(gshmem_window_t window, int pe, Array bytes) {
  const int n_pes = gshmem_n_pes(job_of_window(window));
  if (pe < 0 || pe >= n_pes) refuse("pe is ", pe, " but the PEs are 0 to ", n_pes - 1);
  bytes.require_scalar();
  bytes.set_integer(0, static_cast<int64_t>(gshmem_window_bytes(window, pe)));
}

void ask_if_coherent(gshmem_window_t window, Array coherent) {
  (void)job_of_window(window);
  coherent.set_logical(gshmem_window_is_coherent(window) != 0);
}

void OnPe::relocate(gshmem_ctx_t ctx, int pe, size_t bytes) {
  if (bytes == 0 || array_.bytes() == 0) return;
  auto* const job = job_of(ctx);
  const auto [window, offset, in_alias] = Registry::get().find(job, array_.data());
  if (!window) return;
  auto& section = *reinterpret_cast<CFI_cdesc_t*>(&descriptor_);
  const bool is_whole = array_.bytes() == window->bytes;
  array_ = array_.copy_to(section);
  const int target = gshmem_team_translate(gshmem_ctx_team(ctx), pe, gshmem_world(job));
  const bool is_remote = target >= 0 && target != gshmem_my_pe(job);
  section.base_addr = (is_remote ? window->names : window->buffer) + offset;
  if (in_alias || !is_remote) return;

  if (bytes == pointed_at && is_whole && window->shapes.reshape(section, target)) return;
  if (bytes < array_.bytes()) keep_first(section, bytes);
  section.base_addr =
      window->names + window->shapes.relocate(section, offset, target, array_.name());
  if (bytes != all && !array_.is_contiguous()) {
    refuse(array_.name(), " must be contiguous in this call, but has gaps on PE ", target,
           ", whose array in the window has another shape");
  }
}

uint64_t* signal_on_pe(gshmem_ctx_t ctx, uint64_t& signal, int pe) {
  if (!has_uneven_windows()) return &signal;
  CFI_CDESC_T(1) storage;
  auto* const word = reinterpret_cast<CFI_cdesc_t*>(&storage);
  CFI_establish(word, &signal, CFI_attribute_other, CFI_type_int64_t, sizeof signal, 0, nullptr);
  return reinterpret_cast<uint64_t*>(OnPe(ctx, Array(word, "signal"), pe)->data());
}

char* without_alias(gshmem_ctx_t ctx, const void* address) {
  const auto place = Registry::get().find(job_of(ctx), address);
  return place.window ? place.window->buffer + place.offset
                      : const_cast<char*>(static_cast<const char*>(address));
}

uint64_t* lock_address(gshmem_ctx_t ctx, uint64_t& lock) {
  if (!has_uneven_windows()) return &lock;
  const auto [window, offset, in_alias] = Registry::get().find(job_of(ctx), &lock);
  if (!window) return &lock;
  if (!in_alias && offset + sizeof lock > window->shapes.common_bytes()) {
    refuse("the lock lies in a window of uneven shape, where its offset differs between PEs");
  }
  return reinterpret_cast<uint64_t*>(window->buffer + offset);
}

}  // namespace gshmem::impl::fortran
