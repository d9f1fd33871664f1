// Sharing the application's own GPU buffers, and interprocess events.
#include <map>
#include <mutex>

#include "api/entry.hpp"
#include "gpu/loader.hpp"
#include "memory/ipc.hpp"

using namespace gshmem::impl;  // NOLINT(google-build-using-namespace)

namespace {

struct HeldEvent {
  std::shared_ptr<IpcEvent> event;
  OwnHandle<HeldEvent> handle{*this};
};
GSHMEM_HANDLE(gshmem_ipc_event_t, HeldEvent, "the event", " was destroyed")

// What the calls that need no job keep for the whole process.
struct IpcState {
  std::mutex mutex;
  std::unique_ptr<Driver> driver;
  std::multimap<const void*, Import> imports;
};

// Never destroyed: the runtime may be gone before this library's exit handlers run.
IpcState& ipc_state() {
  static auto* state = new IpcState;
  return *state;
}

// The calling thread's current GPU. The first driver that opens is kept.
Sharing& current_gpu() {
  const std::scoped_lock lock(ipc_state().mutex);
  std::unique_ptr<Driver>& driver = ipc_state().driver;
  if (!driver) driver = open_driver(read_settings(""));
  return driver->sharing(driver->current_device());
}

char* open_import(const HandleContents& handle) {
  Import range(current_gpu(), handle);
  char* address = range.address();
  const std::scoped_lock lock(ipc_state().mutex);
  ipc_state().imports.emplace(address, std::move(range));
  return address;
}

void close_import(const void* address) {
  decltype(IpcState::imports)::node_type closed;  // after the lock has been released
  const std::scoped_lock lock(ipc_state().mutex);
  // The oldest goes first: its mapping may have ended early, and left the address to a later one.
  const auto [oldest, end] = ipc_state().imports.equal_range(address);
  if (oldest == end) {
    fail(GSHMEM_ERR_ARGUMENT, address, " is no open address from gshmem_ipc_import()");
  }
  closed = ipc_state().imports.extract(oldest);
}

HandleContents received(const void* handle, size_t bytes, HandleContents::Kind kind) {
  check_not_null(handle, "handle");
  return HandleContents::read({static_cast<const std::byte*>(handle), bytes}, kind);
}

}  // namespace

gshmem_status_t gshmem_ipc_export(const void* address, size_t bytes, gshmem_ipc_handle_t* handle) {
  return enter(__func__, Log(), [&] {
    result(handle, "handle") = {};
    if (bytes != 0) check_not_null(address, "address");
    *handle = address != nullptr ? export_range(current_gpu(), address, bytes)
                                 : HandleContents::start(HandleContents::memory, {}).sealed();
  });
}

gshmem_status_t gshmem_ipc_import(const void* handle, size_t handle_bytes, void** address,
                                  size_t* bytes) {
  return enter(__func__, Log(), [&] {
    if (bytes != nullptr) *bytes = 0;
    result(address, "address") = nullptr;
    const HandleContents contents = received(handle, handle_bytes, HandleContents::memory);
    if (contents.base != 0) *address = open_import(contents);
    if (bytes != nullptr) *bytes = contents.bytes;
  });
}

gshmem_status_t gshmem_ipc_close(void* address) {
  return enter(__func__, Log(), [&] {
    if (address != nullptr) close_import(address);
  });
}

gshmem_status_t gshmem_ipc_exchange(gshmem_team_t team, void* const* buffers, const size_t* bytes,
                                    size_t count, void** addresses) {
  return enter(__func__, team,
               [&](Team& self) { self.exchange().run(buffers, bytes, count, addresses); });
}

gshmem_status_t gshmem_ipc_forget(gshmem_team_t team) {
  return enter(__func__, team, [&](Team& self) { self.exchange().forget(); });
}

gshmem_status_t gshmem_ipc_event_create(gshmem_ipc_event_t* event) {
  return enter(__func__, Log(), [&] {
    result(event, "event") = nullptr;
    *event = wrap(new HeldEvent{IpcEvent::create(current_gpu())});
  });
}

gshmem_status_t gshmem_ipc_event_export(gshmem_ipc_event_t event, gshmem_ipc_handle_t* handle) {
  return enter(__func__, Log(), [&] {
    result(handle, "handle") = {};
    *handle = object_of(event).event->handle.sealed();
  });
}

gshmem_status_t gshmem_ipc_event_import(const void* handle, size_t handle_bytes,
                                        gshmem_ipc_event_t* event) {
  return enter(__func__, Log(), [&] {
    result(event, "event") = nullptr;
    const HandleContents contents = received(handle, handle_bytes, HandleContents::event);
    *event = wrap(new HeldEvent{IpcEvent::open(current_gpu(), contents)});
  });
}

gshmem_status_t gshmem_ipc_event_record(gshmem_ipc_event_t event, gshmem_stream_t stream) {
  return enter(__func__, Log(), [&] { object_of(event).event->record(stream); });
}

gshmem_status_t gshmem_ipc_event_wait_on_stream(gshmem_ipc_event_t event, gshmem_stream_t stream) {
  return enter(__func__, Log(), [&] { object_of(event).event->wait(stream); });
}

gshmem_status_t gshmem_ipc_event_destroy(gshmem_ipc_event_t event) {
  return enter(__func__, Log(), [&] {
    if (event != nullptr) delete &object_of(event);
  });
}
