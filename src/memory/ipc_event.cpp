// Interprocess events.
#include <map>
#include <mutex>

#include "memory/ipc.hpp"
#include "support/error.hpp"

namespace gshmem::impl {

struct IpcEvent::Native {
  Native(Sharing& its_gpu, const HandleContents& its_handle) : gpu(its_gpu), handle(its_handle) {}
  Native(const Native&) = delete;
  Native& operator=(const Native&) = delete;
  ~Native() {
    if (event != nullptr) gpu.destroy_event(event);
  }

  Sharing& gpu;
  HandleContents handle;
  Sharing::NativeEvent event = nullptr;
};

namespace {

struct EventTable {
  // An import is for one GPU. An event of this process serves all, and has no GPU in its key.
  using Key = std::tuple<Exporter, uint64_t, GpuUuid>;

  static EventTable& of_process() {
    static auto* table = new EventTable;
    return *table;
  }

  void add(const Key& key, const std::shared_ptr<IpcEvent::Native>& native) {
    std::erase_if(open, [](const auto& entry) { return entry.second.expired(); });
    open[key] = native;
  }

  std::mutex mutex;
  std::map<Key, std::weak_ptr<IpcEvent::Native>> open;
  uint64_t last_id = 0;
};

}  // namespace

IpcEvent::IpcEvent(Sharing& gpu)
    : native_(
          std::make_shared<Native>(gpu, HandleContents::start(HandleContents::event, gpu.uuid()))) {
  HandleContents& handle = native_->handle;
  native_->event = gpu.create_event();
  handle.native = gpu.export_event(native_->event);
  EventTable& table = EventTable::of_process();
  const std::scoped_lock lock(table.mutex);
  handle.id = ++table.last_id;
  table.add({handle.exporter, handle.id, {}}, native_);
}

IpcEvent::IpcEvent(Sharing& gpu, const HandleContents& handle) {
  const bool own = handle.exporter == Exporter::mine();
  const EventTable::Key key{handle.exporter, handle.id, own ? GpuUuid{} : gpu.uuid()};
  EventTable& table = EventTable::of_process();
  const std::scoped_lock lock(table.mutex);
  if (table.open.contains(key)) native_ = table.open[key].lock();
  if (native_) return;
  if (own) fail(GSHMEM_ERR_ARGUMENT, "the exporter has destroyed that event");
  native_ = std::make_shared<Native>(gpu, handle);
  native_->event = gpu.import_event(handle.native);
  table.add(key, native_);
}

gshmem_ipc_handle_t IpcEvent::handle() const { return native_->handle.sealed(); }

void IpcEvent::record(gshmem_stream_t stream) const { native_->gpu.record(native_->event, stream); }

void IpcEvent::wait(gshmem_stream_t stream) const { native_->gpu.wait(native_->event, stream); }

}  // namespace gshmem::impl
