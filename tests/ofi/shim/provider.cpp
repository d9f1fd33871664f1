// What the shim offers, its domains, and its rules for registered memory.
#include <rdma/fi_errno.h>
#include <rdma/providers/fi_prov.h>

#include <array>
#include <bit>
#include <cstring>
#include <string>

#include "shim.hpp"

namespace gshmem::shim {
namespace {

void replace(char*& text, const std::string& with) {
  std::free(text);
  text = with.empty() ? nullptr : strdup(with.c_str());
}

// Null if there is none.
fi_info* find_tcp() {
  fi_info* hints = fi_allocinfo();
  replace(hints->fabric_attr->prov_name, "tcp;ofi_rxm");
  replace(hints->domain_attr->name, "lo");
  hints->addr_format = FI_SOCKADDR_IN;
  hints->caps = FI_MSG | FI_RMA | FI_ATOMIC;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = FI_ORDER_RMA_RAW;
  hints->domain_attr->threading = FI_THREAD_SAFE;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  fi_info* found = nullptr;
  fi_getinfo(FI_VERSION(1, 14), nullptr, nullptr, 0, hints, &found);
  fi_freeinfo(hints);
  return found;
}

// The three NICs of tests/verbs/two_sockets.xml. They are never copied or freed.
fid_nic* nic_numbered(size_t number) {
  static std::array<fid_nic, 3> nics{};
  static std::array<fi_bus_attr, 3> buses{};
  static std::once_flag once;
  std::call_once(once, [] {
    for (size_t i = 0; const uint8_t bus : {0x11, 0x21, 0x80}) {
      buses[i].bus_type = FI_BUS_PCI;
      buses[i].attr.pci.bus_id = bus;
      nics[i].bus_attr = &buses[i];
      nics[i++].fid.ops = operations<fi_ops>([](fi_ops& ops) {
        ops.close = [](fid*) { return 0; };
        ops.control = [](fid* nic, int /*duplicate*/, void* copy) {
          *static_cast<fid**>(copy) = nic;
          return 0;
        };
      });
    }
  });
  return &nics.at(number);
}

int modes_for(const fi_info& hints) {
  const int offered = hints.domain_attr->mr_mode;
  if (is_efa()) {
    return FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
           ((hints.caps & FI_HMEM) != 0 ? FI_MR_HMEM : 0);
  }
  return FI_MR_ENDPOINT | FI_MR_ALLOCATED |
         (has_quirk("own-keys") ? FI_MR_PROV_KEY : offered & FI_MR_PROV_KEY);
}

bool can_meet(const fi_info& hints) {
  const uint64_t orders = FI_ORDER_SAS | (is_efa() ? 0 : FI_ORDER_WAW | FI_ORDER_RMA_WAW);
  return hints.ep_attr->type == FI_EP_RDM && (hints.tx_attr->msg_order & ~orders) == 0 &&
         (modes_for(hints) & ~hints.domain_attr->mr_mode) == 0 &&
         hints.domain_attr->data_progress != FI_PROGRESS_AUTO &&
         ((hints.caps & FI_HMEM) == 0 || !has_quirk("no-gpu"));
}

int get_info(uint32_t /*version*/, const char* /*node*/, const char* /*service*/,
             uint64_t /*flags*/, const fi_info* hints, fi_info** list) {
  fi_info* tcp = hints != nullptr && can_meet(*hints) ? find_tcp() : nullptr;
  if (tcp == nullptr) return -FI_ENODATA;
  const auto add = [&](const std::string& fabric, size_t nic) {
    fi_info* info = *list = fi_dupinfo(tcp);
    list = &info->next;
    replace(info->fabric_attr->prov_name, "");
    replace(info->fabric_attr->name, fabric);
    replace(info->domain_attr->name, fabric.substr(0, 3) + std::to_string(nic));
    if (info->nic != nullptr) fi_close(&info->nic->fid);
    info->nic = nic_numbered(nic);
    info->caps = hints->caps;
    info->mode = hints->mode & FI_CONTEXT2;
    info->tx_attr->msg_order = info->rx_attr->msg_order = hints->tx_attr->msg_order;
    info->domain_attr->mr_mode = modes_for(*hints);
    info->domain_attr->mr_key_size = (modes_for(*hints) & FI_MR_PROV_KEY) != 0 ? 8 : 4;
  };
  if (is_efa() && (hints->mode & FI_CONTEXT2) != 0) add("efa-direct", 0);
  for (size_t nic = 0; nic < 3; ++nic) add(is_efa() ? "efa" : "cxi", nic);
  fi_freeinfo(tcp);
  return 0;
}

int enable(Region& region) {
  region.key = region.own_key;
  return fi_mr_reg(region.domain->inner, region.range.iov_base, region.range.iov_len, region.access,
                   0, region.key, 0, &region.inner, nullptr);
}

int close_region(fid* handle) {
  Region* region = &as<Region>(handle);
  {
    const std::scoped_lock lock(region->domain->mutex);
    require(!is_efa() || region->receives == 0, "a region outlives the receives in it");
    region->domain->regions.erase(region);
  }
  if (region->inner != nullptr) fi_close(&region->inner->fid);
  delete region;
  return 0;
}

struct Fabric : fid_fabric {
  using Handle = fid_fabric;

  fid_fabric* inner = nullptr;
  fi_info* inner_info = find_tcp();
};

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** result, void* /*context*/) {
  require(std::strcmp(info->fabric_attr->name, "efa-direct") != 0,
          "efa-direct takes 8 KiB at most");
  if (has_quirk("closed")) return -FI_EACCES;
  auto* domain = new Domain{};
  domain->inner_info = as<Fabric>(fabric).inner_info;
  domain->mr_mode = info->domain_attr->mr_mode;
  domain->caps = info->caps;
  domain->fid.ops = operations<fi_ops>([](fi_ops& ops) {
    ops.close = [](fid* handle) {
      require(as<Domain>(handle).regions.empty(), "a domain outlives its regions");
      require(fi_close(&as<Domain>(handle).inner->fid) == 0, "a domain outlives its objects");
      delete &as<Domain>(handle);
      return 0;
    };
  });
  domain->ops = operations<fi_ops_domain>([](fi_ops_domain& ops) {
    ops.av_open = [](fid_domain* outer, fi_av_attr* attributes, fid_av** to, void* context) {
      return fi_av_open(as<Domain>(outer).inner, attributes, to, context);
    };
    ops.cq_open = open_queue;
    ops.endpoint = open_endpoint;
  });
  domain->mr = operations<fi_ops_mr>([](fi_ops_mr& ops) { ops.regattr = open_region; });
  *result = domain;
  return fi_domain(as<Fabric>(fabric).inner, domain->inner_info, &domain->inner, nullptr);
}

int open_fabric(fi_fabric_attr* /*attributes*/, fid_fabric** result, void* /*context*/) {
  auto* fabric = new Fabric{};
  fabric->fid.ops = operations<fi_ops>([](fi_ops& ops) {
    ops.close = [](fid* handle) {
      require(fi_close(&as<Fabric>(handle).inner->fid) == 0, "a fabric outlives its objects");
      fi_freeinfo(as<Fabric>(handle).inner_info);
      delete &as<Fabric>(handle);
      return 0;
    };
  });
  fabric->ops = operations<fi_ops_fabric>([](fi_ops_fabric& ops) {
    ops.domain = open_domain;
    ops.eq_open = [](fid_fabric* outer, fi_eq_attr* attributes, fid_eq** to, void* context) {
      return fi_eq_open(as<Fabric>(outer).inner, attributes, to, context);
    };
  });
  *result = fabric;
  return fi_fabric(fabric->inner_info->fabric_attr, &fabric->inner, nullptr);
}

}  // namespace

int open_region(fid* handle, const fi_mr_attr* attributes, uint64_t /*flags*/, fid_mr** result) {
  auto& domain = as<Domain>(handle);
  const bool on_gpu = attributes->iface != FI_HMEM_SYSTEM;
  require(!on_gpu || (domain.caps & FI_HMEM) != 0, "GPU memory needs FI_HMEM");
  const std::scoped_lock lock(domain.mutex);
  uint64_t key = attributes->requested_key;
  if (domain.demands(FI_MR_PROV_KEY)) {
    const auto base = reinterpret_cast<uintptr_t>(attributes->mr_iov->iov_base);
    key = std::bit_cast<uint64_t>(
        ProviderKey{on_gpu, ++domain.last_serial, domain.demands(FI_MR_VIRT_ADDR) ? base : 0});
  } else if (key > UINT32_MAX) {
    return -FI_EKEYREJECTED;
  } else if (++domain.last_serial % 4 == 0) {
    return -FI_ENOKEY;  // as if it were taken
  }
  auto* region = new Region{};
  region->domain = &domain;
  region->range = *attributes->mr_iov;
  region->access = attributes->access;
  region->own_key = key;
  region->key = FI_KEY_NOTAVAIL;
  region->mem_desc = region;
  region->fid.ops = operations<fi_ops>([](fi_ops& ops) {
    ops.close = close_region;
    ops.bind = [](fid* bound, fid* to, uint64_t /*flags*/) {
      if (is_efa() || to->fclass != FI_CLASS_EP) return -FI_ENOSYS;
      const std::scoped_lock held(as<Region>(bound).domain->mutex);
      as<Region>(bound).is_bound = true;
      return 0;
    };
    ops.control = [](fid* bound, int command, void* /*argument*/) {
      const std::scoped_lock held(as<Region>(bound).domain->mutex);
      return command == FI_ENABLE && as<Region>(bound).is_bound ? enable(as<Region>(bound))
                                                                : -FI_EINVAL;
    };
  });
  domain.regions.insert(region);
  *result = region;
  return domain.demands(FI_MR_ENDPOINT) ? 0 : enable(*region);
}

}  // namespace gshmem::shim

// Its version is above that of any real provider, which it therefore hides.
extern "C" __attribute__((visibility("default"))) fi_provider* fi_prov_ini() {
  using namespace gshmem::shim;
  static fi_provider provider{
      FI_VERSION(9999, 0), fi_version(), {}, is_efa() ? "efa" : "cxi", get_info,
      open_fabric,         nullptr};
  return &provider;
}
