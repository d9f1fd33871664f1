#include "memory/ipc_handle.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <cstring>
#include <mutex>

#include "bootstrap/process.hpp"
#include "support/bytes.hpp"
#include "support/error.hpp"

namespace gshmem::impl {
namespace {

static_assert(std::has_unique_object_representations_v<HandleContents>);

constexpr std::array<char, 6> handle_magic{'g', 's', 'h', 'I', 'P', 'C'};

uint64_t checksum_of(const HandleContents& contents) {
  return checksum(std::as_bytes(std::span(&contents, 1)).first(offsetof(HandleContents, checksum)));
}

struct Life {
  uint64_t start_time = 0;
  bool ended = false;  // but not yet reaped
};

std::optional<Life> life_of(const std::string& process) {
  // "pid (name) state ...", where the name may hold anything. See proc(5) for the numbers.
  const std::string status = read_small_file("/proc/" + process + "/stat");
  std::istringstream text(status.substr(status.rfind(')') + 1));
  std::array<std::string, 23> fields;
  for (size_t number = 3; number < fields.size(); ++number) text >> fields[number];
  if (!text) return std::nullopt;
  const bool has_other_threads = to_int(fields[20]).value_or(0) > 1;
  return Life{std::stoull(fields[22]), fields[3] == "Z" && !has_other_threads};
}

// False also where this process cannot see the other.
bool has_ended(const Exporter& exporter) {
  const Exporter me = Exporter::mine();
  if (exporter == me || exporter.namespaces != me.namespaces) return false;
  const std::optional<Life> life = life_of(std::to_string(exporter.pid));
  if (!life) return kill(exporter.pid, 0) != 0 && errno == ESRCH;
  return life->ended || life->start_time != exporter.start_time;
}

const char* name_of(HandleContents::Kind kind) {
  return kind == HandleContents::event ? "an event" : "memory";
}

}  // namespace

Exporter Exporter::mine() {
  static std::mutex mutex;
  static Exporter known{};
  const std::scoped_lock lock(mutex);
  if (known.pid != getpid()) {
    const std::string boot = boot_id();
    const auto id_of = [](const char* kind) { return static_cast<uint32_t>(namespace_id(kind)); };
    known = {checksum(std::as_bytes(std::span(boot))), life_of("self").value_or(Life{}).start_time,
             id_of("pid") ^ std::rotl(id_of("time"), 16), getpid()};
  }
  return known;
}

HandleContents HandleContents::start(Kind kind, const GpuUuid& gpu) {
  HandleContents contents{};
  contents.magic = handle_magic;
  contents.version = current_version;
  contents.kind = kind;
  contents.exporter = Exporter::mine();
  ProcessName::mine().host_name().copy(contents.host.data(), contents.host.size());
  contents.gpu = gpu;
  contents.time = std::chrono::steady_clock::now().time_since_epoch().count();
  return contents;
}

gshmem_ipc_handle_t HandleContents::sealed() const {
  HandleContents contents = *this;
  contents.checksum = checksum_of(contents);
  return std::bit_cast<gshmem_ipc_handle_t>(contents);
}

HandleContents HandleContents::read(std::span<const std::byte> received, Kind kind, Origin origin) {
  HandleContents contents{};
  if (received.size() < sizeof contents) {
    fail(GSHMEM_ERR_ARGUMENT, "the handle is truncated: it has ", received.size(), " of ",
         sizeof contents, " bytes");
  }
  std::memcpy(&contents, received.data(), sizeof contents);
  if (contents.magic != handle_magic) {
    fail(GSHMEM_ERR_ARGUMENT, "the bytes are no gshmem IPC handle, or its start is corrupted");
  }
  if (contents.checksum != checksum_of(contents)) {
    fail(GSHMEM_ERR_ARGUMENT, "the handle is corrupted or incomplete: its checksum is wrong");
  }
  if (contents.version != current_version) {
    fail(GSHMEM_ERR_UNSUPPORTED, "the handle has version ", int{contents.version},
         ", but this library knows only version ", int{current_version}, "; update the library");
  }
  if (contents.kind != kind) {
    fail(GSHMEM_ERR_ARGUMENT, "the handle is one of ", name_of(contents.kind), ", not of ",
         name_of(kind));
  }
  if (contents.offset > contents.allocation_bytes ||
      contents.bytes > contents.allocation_bytes - contents.offset) {
    fail(GSHMEM_ERR_ARGUMENT, "the handle is corrupted: its range lies outside its allocation");
  }
  if (origin == anywhere && contents.exporter.boot != Exporter::mine().boot) {
    fail(GSHMEM_ERR_ARGUMENT, "the handle comes from ", contents.exporter_name(),
         ": another host than this one (", ProcessName::mine().host_name(),
         "), or this one before a restart");
  }
  if (has_ended(contents.exporter)) {
    fail(GSHMEM_ERR_ARGUMENT, "the process that exported the handle (", contents.exporter_name(),
         ") has ended");
  }
  return contents;
}

std::string HandleContents::exporter_name() const {
  return concat("pid ", exporter.pid, " on ",
                std::string(host.begin(), std::ranges::find(host, '\0')));
}

std::string gpu_name(const GpuUuid& gpu) { return "GPU " + to_hex(gpu); }

}  // namespace gshmem::impl
