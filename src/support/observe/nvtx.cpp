// The plugin for NVTX, which comes as headers alone and finds its profiler by itself.
#include <nvtx3/nvToolsExt.h>

#include "support/observe/observer.hpp"
#include "support/plugin_entry.hpp"

namespace gshmem::impl {
namespace {

// A domain of its own gets a row of its own, and can be filtered out.
class Nvtx : public Ranges {
 public:
  void push(const char* name) const noexcept override {
    nvtxEventAttributes_t range{};
    range.version = NVTX_VERSION;
    range.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = name;
    nvtxDomainRangePushEx(domain_, &range);
  }
  void pop() const noexcept override { nvtxDomainRangePop(domain_); }

 private:
  nvtxDomainHandle_t domain_ = nvtxDomainCreateA("gshmem");
};

}  // namespace
}  // namespace gshmem::impl

GSHMEM_PLUGIN(gshmem::impl::Ranges, gshmem::impl::Nvtx)
