#include "driver/sharing.hpp"

#include <atomic>
#include <cstring>
#include <numeric>

#include "driver/memory.hpp"
#include "driver/stream.hpp"
#include "gpu/event_counters.hpp"
#include "support/error.hpp"

namespace gshmem::test {
namespace {

using impl::fail;

Memory& memory() { return Memory::of_process(); }

std::string variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

// On the counters that the HIP plugin uses. Work on a stream keeps them alive.
class TestEvent final : public impl::SharedEvent {
 public:
  TestEvent() : counters_(std::make_shared<Counters>()) {}
  explicit TestEvent(const impl::IpcHandle& handle)
      : counters_(std::make_shared<Counters>(handle)) {}

  [[nodiscard]] impl::IpcHandle handle() const override { return counters_->handle(); }

  void record(gshmem_stream_t stream) override {
    counters_->record([&](Counters::Record record) {
      ThreadStream::of(stream).enqueue(
          [counters = counters_, record] { word_of(*counters, record) = record.count; });
    });
  }

  void wait(gshmem_stream_t stream) override {
    const auto record = counters_->outstanding();
    if (!record) return;
    ThreadStream::of(stream).enqueue([counters = counters_, record = *record] {
      while (word_of(*counters, record) < record.count) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      }
    });
  }

 private:
  using Counters = impl::EventCounters;

  static std::atomic<uint64_t>& word_of(const Counters& counters, Counters::Record record) {
    return *reinterpret_cast<std::atomic<uint64_t>*>(
        detail::advance(counters.start(), record.offset));
  }

  std::shared_ptr<Counters> counters_;
};

class TestSharing final : public impl::Sharing {
 public:
  explicit TestSharing(int gpu) : gpu_(gpu) {}

  [[nodiscard]] impl::GpuUuid uuid() const override {
    impl::GpuUuid uuid{std::byte{0x7e}, std::byte{0x57}};
    uuid.back() = static_cast<std::byte>(gpu_);
    return uuid;
  }

  [[nodiscard]] impl::GpuAllocation inspect(const void* address) const override {
    return memory().inspect(address);
  }
  [[nodiscard]] uint64_t allocation_id(const void* address) const override {
    return memory().inspect(address).id;
  }

  impl::IpcHandle export_memory(void* allocation) override {
    return memory().export_memory(allocation);
  }

  [[nodiscard]] bool frees_exports() const override { return true; }

  void* import_memory(const impl::IpcHandle& handle) override {
    const std::string access = access_to(Memory::gpu_of(handle));
    return memory().import_memory(handle, gpu_, access == "garbles" || access == "hangs");
  }

  void close_import(void* allocation) noexcept override { memory().unmap(allocation); }

  void enable_access_to(const Sharing& owner) override {
    (void)access_to(static_cast<const TestSharing&>(owner).gpu_);
  }

  void* allocate_word(uint64_t word) override {
    return std::memcpy(memory().allocate(sizeof word, gpu_), &word, sizeof word);
  }

  std::optional<uint64_t> read_word(const void* word, std::chrono::seconds /*limit*/) override {
    if (access_to(static_cast<TestSharing*>(inspect(word).gpu)->gpu_) == "hangs") return {};
    return *static_cast<const uint64_t*>(word);
  }

  std::unique_ptr<impl::SharedEvent> create_event() override {
    return std::make_unique<TestEvent>();
  }
  std::unique_ptr<impl::SharedEvent> import_event(const impl::IpcHandle& handle) override {
    return std::make_unique<TestEvent>(handle);
  }

 private:
  [[nodiscard]] std::string access_to(int owner) const {
    std::string access = owner == gpu_ ? "works" : peer_access();
    if (access == "none") fail(GSHMEM_ERR_GPU, "there is no peer access between the two GPUs");
    return access;
  }

  int gpu_;
};

}  // namespace

std::vector<int> visible_gpus() {
  std::vector<int> gpus;
  std::istringstream list(variable("GSHMEM_TEST_VISIBLE_GPUS", ""));
  for (std::string gpu; std::getline(list, gpu, ',');) gpus.push_back(std::stoi(gpu));
  if (gpus.empty()) {
    gpus.resize(std::max(std::stoi(variable("GSHMEM_TEST_GPUS", "1")), 0));
    std::iota(gpus.begin(), gpus.end(), 0);
  }
  return gpus;
}

std::string peer_access() { return variable("GSHMEM_TEST_PEER_ACCESS", "works"); }

impl::Sharing& sharing_of(int gpu) {
  static std::mutex mutex;
  static auto* all = new std::map<int, TestSharing>;
  const std::scoped_lock lock(mutex);
  return all->try_emplace(gpu, gpu).first->second;
}

}  // namespace gshmem::test

const gshmem::test::TestRuntime* gshmem_test_runtime() {
  using namespace gshmem::test;  // NOLINT(google-build-using-namespace)
  static const TestRuntime runtime{
      [](size_t bytes, OwnKind kind) {
        return memory().allocate(bytes, visible_gpus().at(current_device), kind);
      },
      [](void* allocation) { memory().unmap(allocation); },
      [](int device) { current_device = device; },
      [] { return memory().import_counts(); },
      [](void* pages, size_t bytes) { memory().pin(pages, bytes, lacks_svm()); },
      [](void* pages) { memory().forget(pages); }};
  return &runtime;
}
