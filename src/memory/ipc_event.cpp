// Interprocess events.
#include <map>
#include <mutex>

#include "memory/ipc.hpp"
#include "support/error.hpp"

namespace gshmem::impl {
namespace {

struct EventTable {
  // An import is for one GPU. An event of this process serves all, and has no GPU in its key.
  using Key = std::tuple<Exporter, uint64_t, GpuUuid>;

  static EventTable& of_process() {
    static auto* table = new EventTable;
    return *table;
  }

  void add(const Key& key, const std::shared_ptr<IpcEvent>& event) {
    std::erase_if(open, [](const auto& entry) { return entry.second.expired(); });
    open[key] = event;
  }

  std::mutex mutex;
  std::map<Key, std::weak_ptr<IpcEvent>> open;
  uint64_t last_id = 0;
};

}  // namespace

std::shared_ptr<IpcEvent> IpcEvent::create(Sharing& gpu) {
  const HandleContents blank = HandleContents::start(HandleContents::event, gpu.uuid());
  auto event = std::make_shared<IpcEvent>(IpcEvent{blank, gpu.create_event()});
  event->handle.native = event->native->handle();
  EventTable& table = EventTable::of_process();
  const std::scoped_lock lock(table.mutex);
  event->handle.id = ++table.last_id;
  table.add({blank.exporter, event->handle.id, {}}, event);
  return event;
}

std::shared_ptr<IpcEvent> IpcEvent::open(Sharing& gpu, const HandleContents& handle) {
  const bool own = handle.exporter == Exporter::mine();
  const EventTable::Key key{handle.exporter, handle.id, own ? GpuUuid{} : gpu.uuid()};
  EventTable& table = EventTable::of_process();
  const std::scoped_lock lock(table.mutex);
  if (auto known = table.open.contains(key) ? table.open[key].lock() : nullptr) return known;
  if (own) fail(GSHMEM_ERR_ARGUMENT, "the exporter has destroyed that event");
  auto event = std::make_shared<IpcEvent>(IpcEvent{handle, gpu.import_event(handle.native)});
  table.add(key, event);
  return event;
}

}  // namespace gshmem::impl
