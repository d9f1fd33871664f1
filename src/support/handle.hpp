// The handles of the C API. One names a slot that is never freed, and the slot's generation, so it
// can be refused for ever once its object is gone.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

namespace gshmem::impl {

// A member of the object that it stands for.
template <class Object>
class OwnHandle {
 public:
  explicit OwnHandle(Object& object) {
    const std::scoped_lock lock(pool().mutex);
    slot_ = pool().first_free != nullptr ? pool().first_free : &pool().slots.emplace_back();
    pool().first_free = slot_->next_free;
    slot_->object = &object;
  }
  OwnHandle(const OwnHandle&) = delete;
  OwnHandle& operator=(const OwnHandle&) = delete;
  ~OwnHandle() {
    const std::scoped_lock lock(pool().mutex);
    slot_->object = nullptr;
    if (++slot_->generation == UINT16_MAX) return;  // the slot is used up
    slot_->next_free = pool().first_free;
    pool().first_free = slot_;
  }

  // Addresses in user space have 48 bits.
  [[nodiscard]] uintptr_t value() const {
    return reinterpret_cast<uintptr_t>(slot_) << 16 | slot_->generation;
  }

  // Null for NULL, and for the handle of an object that is gone.
  static Object* find(uintptr_t value) {
    const auto* slot = reinterpret_cast<const Slot*>(value >> 16);
    const bool is_live = slot != nullptr && slot->generation.load(std::memory_order_relaxed) ==
                                                static_cast<uint16_t>(value);
    return is_live ? slot->object : nullptr;
  }

 private:
  struct Slot {
    std::atomic<uint16_t> generation = 0;
    Object* object = nullptr;
    Slot* next_free = nullptr;
  };
  struct Pool {
    std::mutex mutex;
    std::deque<Slot> slots;
    Slot* first_free = nullptr;
  };

  static Pool& pool() {
    static auto* const only = new Pool;  // exit handlers may run after the destructors
    return *only;
  }

  Slot* slot_;
};

}  // namespace gshmem::impl
