// SPDX-License-Identifier: MIT
// The application's own GPU buffers, and interprocess events. Include <gshmem/gshmem.hpp>.
#pragma once

#include <initializer_list>
#include <vector>

#include <gshmem/host/handle.hpp>

namespace gshmem {

using IpcHandle = gshmem_ipc_handle_t;

template <class T>
[[nodiscard]] IpcHandle ipc_export(const T* data, size_t count) {
  return detail::result_of<IpcHandle>(gshmem_ipc_export, data, detail::in_bytes<T>(count));
}

/// An exported range. Its last copy closes it.
template <class T>
class IpcImport {
 public:
  IpcImport() = default;
  explicit IpcImport(const IpcHandle& handle) : IpcImport(&handle, sizeof handle) {}
  /// From the bytes that were received.
  IpcImport(const void* handle, size_t handle_bytes) {
    void* address = nullptr;
    check(gshmem_ipc_import(handle, handle_bytes, &address, &bytes_));
    range_.reset(address, gshmem_ipc_close);
  }

  [[nodiscard]] T* data() const noexcept { return static_cast<T*>(range_.get()); }
  [[nodiscard]] size_t size() const noexcept { return range_ ? bytes_ / sizeof(T) : 0; }

 private:
  detail::Owner range_;
  size_t bytes_ = 0;
};

/// One of the caller's buffers in an exchange, or none.
struct IpcBuffer {
  IpcBuffer() = default;
  template <class T>
  IpcBuffer(T* first, size_t count) : data(first), bytes(detail::in_bytes<T>(count)) {}

  void* data = nullptr;
  size_t bytes = 0;
};

/// The result of an exchange. Keep one across calls, and they allocate nothing.
class IpcAddresses {
 public:
  /// Collective. `buffers` is a braced list or a container of IpcBuffer.
  template <class Buffers = std::initializer_list<IpcBuffer>>
  void exchange(gshmem_team_t team, const Buffers& buffers) {
    buffers_.clear();
    bytes_.clear();
    for (const IpcBuffer& buffer : buffers) {
      buffers_.push_back(buffer.data);
      bytes_.push_back(buffer.bytes);
    }
    const int n_pes = team != nullptr ? gshmem_team_n_pes(team) : 0;
    addresses_.resize(bytes_.size() * static_cast<size_t>(n_pes));
    check(gshmem_ipc_exchange(team, buffers_.data(), bytes_.data(), bytes_.size(),
                              addresses_.data()));
  }

  /// A member's buffer. Null if it passed none, or if load and store do not reach it.
  template <class T>
  [[nodiscard]] T* get(int pe, size_t index = 0) const {
    const size_t count = bytes_.size();
    if (index >= count || static_cast<size_t>(pe) >= addresses_.size() / count) {
      throw Error(GSHMEM_ERR_ARGUMENT, "the exchange had no such member or buffer");
    }
    return static_cast<T*>(addresses_[pe * count + index]);
  }

 private:
  std::vector<void*> buffers_;
  std::vector<size_t> bytes_;
  std::vector<void*> addresses_;
};

/// Collective. `buffers` is a braced list or a container of IpcBuffer.
template <class Buffers = std::initializer_list<IpcBuffer>>
[[nodiscard]] IpcAddresses ipc_exchange(gshmem_team_t team, const Buffers& buffers) {
  IpcAddresses addresses;
  addresses.exchange(team, buffers);
  return addresses;
}

inline void ipc_forget(gshmem_team_t team) { check(gshmem_ipc_forget(team)); }

/// An event for the streams of several processes. Its last copy destroys it.
class IpcEvent : public detail::SharedHandle<gshmem_ipc_event_t> {
 public:
  /// A new one, on the current GPU.
  IpcEvent() : SharedHandle(adopt(gshmem_ipc_event_create)) {}
  explicit IpcEvent(const IpcHandle& exported) : IpcEvent(&exported, sizeof exported) {}
  /// From the bytes that were received.
  IpcEvent(const void* exported, size_t bytes)
      : SharedHandle(adopt(gshmem_ipc_event_import, exported, bytes)) {}

  [[nodiscard]] IpcHandle export_handle() const {
    return detail::result_of<IpcHandle>(gshmem_ipc_event_export, handle());
  }
  void record(StreamRef stream) const { check(gshmem_ipc_event_record(handle(), stream)); }
  void wait(StreamRef stream) const { check(gshmem_ipc_event_wait_on_stream(handle(), stream)); }

 private:
  template <class Make, class... Arguments>
  static SharedHandle adopt(Make make, Arguments... arguments) {
    auto* const event = detail::result_of<gshmem_ipc_event_t>(make, arguments...);
    return SharedHandle(event, {event, gshmem_ipc_event_destroy});
  }
};

}  // namespace gshmem
