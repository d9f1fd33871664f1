// A provider for libfabric that plays cxi or efa on top of tcp over loopback. It demands their
// modes, ends the process if a rule is broken, and delays and reorders all that they may. From the
// environment:
//
//   TEST_OFI_SHIM   cxi or efa
//   TEST_OFI_QUIRK  own-keys: cxi demands FI_MR_PROV_KEY too
//                   no-gpu:   it has no FI_HMEM
//                   closed:   its domains cannot be opened
//                   deaf:     its messages never arrive
//   TEST_SEED       replaces the fixed seed
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <cstdio>
#include <cstdlib>
#include <list>
#include <mutex>
#include <random>
#include <set>
#include <string_view>

namespace gshmem::shim {

inline bool variable_is(const char* name, std::string_view value) {
  const char* actual = std::getenv(name);
  return actual != nullptr && actual == value;
}
inline bool is_efa() { return variable_is("TEST_OFI_SHIM", "efa"); }
inline bool has_quirk(std::string_view name) { return variable_is("TEST_OFI_QUIRK", name); }

inline void require(bool rule_holds, const char* rule) {
  if (rule_holds) return;
  (void)std::fprintf(stderr, "the plugin broke a rule of libfabric: %s\n", rule);
  std::abort();
}

// The object behind a handle of libfabric.
template <class Object, class Handle>
Object& as(Handle* handle) {
  return *static_cast<Object*>(reinterpret_cast<typename Object::Handle*>(handle));
}

// A table of operations. A call of one that `fill` leaves out crashes.
template <class Table, class Fill>
Table* operations(Fill fill) {
  static Table table = [&] {
    Table empty{};
    empty.size = sizeof empty;
    fill(empty);
    return empty;
  }();
  return &table;
}

struct Region;

struct Domain : fid_domain {
  using Handle = fid_domain;

  [[nodiscard]] bool demands(int mode) const { return (mr_mode & mode) != 0; }

  fid_domain* inner = nullptr;
  fi_info* inner_info = nullptr;
  int mr_mode = 0;
  uint64_t caps = 0;
  std::mutex mutex;  // of the regions, which come and go beside the other calls
  std::set<Region*> regions;
  uint16_t last_serial = 0;
};

// A key of the provider's tells the origin all that it needs to play the target's NIC.
struct ProviderKey {
  uint64_t on_gpu : 1;
  uint64_t serial : 15;
  uint64_t base : 48;  // zero without FI_MR_VIRT_ADDR
};

struct Region : fid_mr {
  using Handle = fid_mr;

  Domain* domain = nullptr;
  iovec range{};
  uint64_t access = 0;
  uint64_t own_key = 0;
  bool is_bound = false;
  fid_mr* inner = nullptr;  // once it is enabled
  int receives = 0;         // that are posted
};

// These fill the tables of a domain.
int open_region(fid* handle, const fi_mr_attr* attributes, uint64_t flags, fid_mr** result);
int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** result, void* context);
int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** result, void* context);

}  // namespace gshmem::shim
