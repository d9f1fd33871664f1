// Finding the profiler that runs this process, and its library.
#include <dlfcn.h>

#include <cstdlib>

#include "support/error.hpp"
#include "support/observe/observer.hpp"
#include "support/plugin.hpp"

namespace gshmem::impl {
namespace {

// rocprofv3 preloads the first with --marker-trace. The older rocprof listens to the second.
constexpr const char* new_roctx = "librocprofiler-sdk-roctx.so";
constexpr const char* old_roctx = "libroctx64.so";

bool is_loaded(const char* library) { return !find_loaded_library(library).empty(); }

void* open_roctx() {
  const bool old_profiler = is_loaded("libroctracer_tool.so");
  for (const char* library : {old_profiler ? old_roctx : new_roctx, old_roctx}) {
    const std::string loaded = find_loaded_library(library);
    const std::string name =
        loaded.empty() ? concat(library, library == new_roctx ? ".1" : ".4") : loaded;
    if (void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_NODELETE)) return handle;
  }
  fail(GSHMEM_ERR_UNSUPPORTED, "neither ", new_roctx, ".1 nor ", old_roctx,
       ".4 loads; add ROCm's lib folder to LD_LIBRARY_PATH");
}

class Roctx : public Ranges {
 public:
  explicit Roctx(void* library)
      : push_(reinterpret_cast<int (*)(const char*)>(dlsym(library, "roctxRangePushA"))),
        pop_(reinterpret_cast<int (*)()>(dlsym(library, "roctxRangePop"))) {
    if (push_ == nullptr || pop_ == nullptr) {
      fail(GSHMEM_ERR_UNSUPPORTED, "the ROCTx library lacks roctxRangePushA or roctxRangePop");
    }
  }

  void push(const char* name) const noexcept override { push_(name); }
  void pop() const noexcept override { pop_(); }

 private:
  int (*push_)(const char*);
  int (*pop_)();
};

// ROCTx alone is no sign of a profiler, since ROCm's own libraries link it.
Settings::Profiler running_profiler() {
  const char* nvtx_tool = secure_getenv("NVTX_INJECTION64_PATH");
  if (nvtx_tool != nullptr && *nvtx_tool != '\0') return Settings::Profiler::nvtx;
  if ((is_loaded("librocprofiler-sdk-tool.so") && is_loaded(new_roctx)) ||
      is_loaded("libroctracer_tool.so")) {
    return Settings::Profiler::roctx;
  }
  return Settings::Profiler::none;
}

}  // namespace

std::unique_ptr<Ranges> open_ranges(const Settings& settings) {
  using enum Settings::Profiler;
  switch (settings.profiler == automatic ? running_profiler() : settings.profiler) {
    case nvtx: return load_plugin<Ranges>("nvtx", settings);
    case roctx: return std::make_unique<Roctx>(open_roctx());
    default: return nullptr;
  }
}

}  // namespace gshmem::impl
