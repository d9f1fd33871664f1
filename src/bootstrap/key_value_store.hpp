// An exchange through PMI's store of text, whether a socket or a library leads to it.
#pragma once

#include <mutex>
#include <string>

#include "bootstrap/bootstrap.hpp"
#include "bootstrap/deadline.hpp"

namespace gshmem::impl {

// A process has one, for all its jobs.
class KeyValueStore {
 public:
  virtual ~KeyValueStore() = default;

  Bootstrap bootstrap(const char* name, milliseconds timeout);

 protected:
  virtual void put(const std::string& key, const std::string& value) = 0;
  // Waits for all PEs, and makes their values visible.
  virtual void fence() = 0;
  virtual std::string get(int pe, const std::string& key) = 0;

  [[nodiscard]] bool is_broken() const { return is_broken_; }

  // Some servers cut lines at 1024 characters.
  static constexpr int longest_value = 512;

  int rank_ = -1;
  int size_ = 0;
  int value_size_ = longest_value;  // with the terminator
  milliseconds timeout_{};

 private:
  void exchange(milliseconds timeout, const void* mine, void* parts, size_t bytes,
                Bootstrap::Sources sources);

  std::mutex mutex_;
  size_t exchanges_ = 0;
  bool is_broken_ = false;
};

}  // namespace gshmem::impl
