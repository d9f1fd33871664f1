// Handles that can be recognized as stale: a slot's address, with its generation in the top 16
// bits.
#pragma once

#include <cstdint>
#include <deque>
#include <utility>

namespace gshmem::compat {

inline constexpr uintptr_t next_generation = uintptr_t{1} << 48;

inline uintptr_t address_in(uintptr_t handle) { return handle % next_generation; }

// Slots are reused and never freed, so find() needs no lock. The other calls need the caller's.
template <class Handle, class Object>
class HandlePool {
 public:
  // Null if the object has been removed.
  static Object* find(Handle handle) {
    Slot& slot = slot_of(handle);
    return slot.handle == reinterpret_cast<uintptr_t>(handle) ? &slot.object : nullptr;
  }

  Handle add(Object object) {
    if (free_ == nullptr) {
      free_ = &slots_.emplace_back();
      free_->handle = reinterpret_cast<uintptr_t>(free_);
    }
    Slot& slot = *std::exchange(free_, free_->next_free);
    slot.object = std::move(object);
    return reinterpret_cast<Handle>(slot.handle);
  }

  void remove(Handle handle) {
    Slot& slot = slot_of(handle);
    slot.object = {};
    slot.handle += next_generation;
    slot.next_free = std::exchange(free_, &slot);
  }

 private:
  struct Slot {
    Object object;
    uintptr_t handle = 0;
    Slot* next_free = nullptr;
  };

  static Slot& slot_of(Handle handle) {
    return *reinterpret_cast<Slot*>(address_in(reinterpret_cast<uintptr_t>(handle)));
  }

  std::deque<Slot> slots_;
  Slot* free_ = nullptr;
};

}  // namespace gshmem::compat
