#include "transport/ofi/endpoint.hpp"

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <sys/mman.h>

#include <random>

namespace gshmem::impl::ofi {
namespace {

constexpr uint64_t one_sided_access = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;

// Takes over the object that `open` makes.
template <class Object, class Open>
int open_into(Owned<Object>& owner, Open open) {
  Object* object = nullptr;
  const int result = open(&object);
  if (result == 0) owner.reset(object);
  return result;
}

fi_mr_attr attributes_for(const iovec& range, uint64_t access) {
  fi_mr_attr attributes{};
  attributes.mr_iov = &range;
  attributes.iov_count = 1;
  attributes.access = access;
  return attributes;
}

}  // namespace

uint64_t random_word() {
  std::random_device random("/dev/urandom");
  return uint64_t{random()} << 32 | random();
}

void Endpoint::Unmap::operator()(std::byte* pages) const { munmap(pages, bytes); }

Endpoint::Endpoint(Device device, size_t buffer_bytes, size_t operations)
    : device_(std::move(device)), buffers_(nullptr, Unmap{buffer_bytes}) {
  void* pages =
      mmap(nullptr, buffer_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) fail_errno("cannot allocate the network's buffers");
  buffers_.reset(static_cast<std::byte*>(pages));
  // After a fork, the parent must keep the pages that the NIC knows.
  madvise(pages, buffer_bytes, MADV_DONTFORK);

  fi_info* info = device_.info.get();
  check(open_into(fabric_, [&](auto to) { return fi_fabric(info->fabric_attr, to, nullptr); }),
        "open its fabric");
  check(open_into(domain_, [&](auto to) { return fi_domain(fabric_.get(), info, to, nullptr); }),
        "open its domain");
  check(
      open_into(endpoint_, [&](auto to) { return fi_endpoint(domain_.get(), info, to, nullptr); }),
      "make an endpoint");
  open_queues(operations);
  confine_provider();
  check(fi_enable(get()), "enable its endpoint");
  // A provider that reaches GPUs would ask their runtimes about an unregistered buffer.
  if (demands(FI_MR_LOCAL) || (info->caps & FI_HMEM) != 0) {
    buffers_region_ = register_on_host(pages, buffer_bytes, FI_SEND | FI_RECV | FI_READ | FI_WRITE);
  }
}

// A region goes after the receives that use it, unless it is bound to their endpoint.
Endpoint::~Endpoint() {
  if (demands(FI_MR_ENDPOINT)) buffers_region_.reset();
}

void Endpoint::open_queues(size_t operations) {
  fi_av_attr table{};
  table.type = FI_AV_TABLE;
  check(open_into(peers_, [&](auto to) { return fi_av_open(domain_.get(), &table, to, nullptr); }),
        "make an address vector");
  check(fi_ep_bind(get(), &peers_->fid, 0), "bind its address vector");

  // With a NIC, a wait object would cost an interrupt for each message.
  const bool wakes = device_.provider->is_software;
  fi_cq_attr queue{};
  queue.size = 2 * operations;
  queue.format = FI_CQ_FORMAT_MSG;
  queue.wait_obj = wakes ? FI_WAIT_FD : FI_WAIT_NONE;
  check(open_into(completions_,
                  [&](auto to) { return fi_cq_open(domain_.get(), &queue, to, nullptr); }),
        "make a completion queue");
  check(fi_ep_bind(get(), &completions_->fid, FI_TRANSMIT | FI_RECV), "bind its completion queue");
  if (wakes) check(fi_control(&completions_->fid, FI_GETWAIT, &doorbell_), "get a descriptor");

  if (!device_.provider->needs_event_queue) return;
  fi_eq_attr log{};
  check(open_into(events_, [&](auto to) { return fi_eq_open(fabric_.get(), &log, to, nullptr); }),
        "make an event queue");
  check(fi_ep_bind(get(), &events_->fid, 0), "bind its event queue");
}

// Keeps the provider from calling CUDA in a poll, where it could wait for a kernel that waits for
// the poll, and from making files in /dev/shm. One that cannot promise the first gets no CUDA
// memory.
void Endpoint::confine_provider() {
#if GSHMEM_HAS_LIBFABRIC(1, 18)
  const auto forbid = [&](int option) {
    const bool permitted = false;
    return fi_setopt(&endpoint_->fid, FI_OPT_ENDPOINT, option, &permitted, sizeof permitted);
  };
  if (device_.provider->is_software) return;
  takes_cuda_memory_ = forbid(FI_OPT_CUDA_API_PERMITTED) == 0;
#endif
#if GSHMEM_HAS_LIBFABRIC(1, 21)
  forbid(FI_OPT_SHARED_MEMORY_PERMITTED);
#endif
}

void Endpoint::check(ssize_t result, std::string_view what) const {
  if (result >= 0) return;
  const bool is_short = result == -FI_ENOMEM;
  fail(is_short ? GSHMEM_ERR_NO_MEMORY : GSHMEM_ERR_SYSTEM, device_.name(), " cannot ", what, ": ",
       fi_strerror(static_cast<int>(-result)),
       is_short ? " (see ulimit -l)" : " (FI_LOG_LEVEL=warn shows why)");
}

Address Endpoint::address() const {
  Address address{};
  size_t length = address.bytes.size();
  check(fi_getname(&endpoint_->fid, address.bytes.data(), &length), "name its endpoint");
  address.length = static_cast<uint8_t>(length);
  return address;
}

std::vector<fi_addr_t> Endpoint::add_peers(std::span<const Address> addresses) {
  const size_t length = address().length;
  std::vector<std::byte> packed;
  for (const Address& each : addresses) {
    if (each.length != length) {
      fail(GSHMEM_ERR_UNSUPPORTED, device_.name(), " has another kind of address than PE ",
           &each - addresses.data());
    }
    packed.insert(packed.end(), each.bytes.begin(), each.bytes.begin() + length);
  }
  std::vector<fi_addr_t> names(addresses.size());
  const int added =
      fi_av_insert(peers_.get(), packed.data(), names.size(), names.data(), 0, nullptr);
  check(added >= 0 && added != std::ssize(names) ? -FI_EADDRNOTAVAIL : added,
        "take the other PEs' addresses");
  return names;
}

int Endpoint::make_region(fi_mr_attr attributes, uint64_t flags, Owned<fid_mr>& region) const {
  const size_t key_bytes = std::min(device_.info->domain_attr->mr_key_size, sizeof(uint64_t));
  int result = -FI_ENOKEY;  // the key is taken
  for (int tries = 0; result == -FI_ENOKEY && tries < 8; ++tries) {
    if (!demands(FI_MR_PROV_KEY)) attributes.requested_key = random_word() >> (64 - 8 * key_bytes);
    result = open_into(
        region, [&](auto to) { return fi_mr_regattr(domain_.get(), &attributes, flags, to); });
  }
  if (result != 0 || !demands(FI_MR_ENDPOINT)) return result;
  result = fi_mr_bind(region.get(), &endpoint_->fid, 0);
  return result != 0 ? result : fi_mr_enable(region.get());
}

std::unique_ptr<MemoryRegion> Endpoint::wrap(Owned<fid_mr> region, void* address) const {
  return std::make_unique<MemoryRegion>(
      std::move(region), demands(FI_MR_VIRT_ADDR) ? reinterpret_cast<uintptr_t>(address) : 0);
}

std::unique_ptr<MemoryRegion> Endpoint::register_on_host(void* address, size_t bytes,
                                                         uint64_t access) const {
  const iovec range{address, bytes};
  Owned<fid_mr> region;
  const int result = make_region(attributes_for(range, access), 0, region);
  // The kernel pins no read-only pages for writing, and not those of every file.
  if (result == -EFAULT && address != buffers()) return nullptr;
  check(result, concat("register ", size_text(bytes), " of memory"));
  return wrap(std::move(region), address);
}

std::unique_ptr<MemoryRegion> Endpoint::register_on_gpu(const MemoryToRegister& memory) const {
  const bool is_cuda = memory.gpu.runtime == GpuId::Runtime::cuda;
  if ((device_.info->caps & FI_HMEM) == 0 || (is_cuda && !takes_cuda_memory_)) return nullptr;
  const iovec range{memory.address, memory.bytes};
  fi_mr_attr attributes = attributes_for(range, one_sided_access);
  attributes.iface = is_cuda ? FI_HMEM_CUDA : FI_HMEM_ROCR;
  attributes.device.cuda = memory.gpu.number;  // a union, whose member for ROCm came later
  Owned<fid_mr> region;
#if GSHMEM_HAS_LIBFABRIC(1, 20)
  if (memory.dma_buf >= 0 && device_.provider->takes_dma_buf) {
    const fi_mr_dmabuf exported{memory.dma_buf, memory.dma_buf_offset, memory.bytes,
                                static_cast<char*>(memory.address) - memory.dma_buf_offset};
    fi_mr_attr by_descriptor = attributes;
    by_descriptor.dmabuf = &exported;
    if (make_region(by_descriptor, FI_MR_DMABUF, region) == 0) {
      return wrap(std::move(region), memory.address);
    }
  }
#endif
  if (make_region(attributes, 0, region) != 0) return nullptr;
  return wrap(std::move(region), memory.address);
}

std::unique_ptr<MemoryRegion> Endpoint::register_memory(const MemoryToRegister& memory) const {
  return memory.on_gpu ? register_on_gpu(memory)
                       : register_on_host(memory.address, memory.bytes, one_sided_access);
}

std::variant<size_t, Fault> Endpoint::poll(std::span<fi_cq_msg_entry> entries) {
  const ssize_t count = fi_cq_read(completions_.get(), entries.data(), entries.size());
  if (count == -FI_EAGAIN) return size_t{0};
  if (count != -FI_EAVAIL) {
    check(count, "poll its completion queue");
    return static_cast<size_t>(count);
  }
  fi_cq_err_entry error{};
  check(fi_cq_readerr(completions_.get(), &error, 0), "read an error");
  std::string text = fi_strerror(error.err);
  if (error.prov_errno != 0 && !device_.provider->is_software) {
    std::array<char, 256> room{};
    const char* detail = fi_cq_strerror(completions_.get(), error.prov_errno, error.err_data,
                                        room.data(), room.size());
    if (detail != nullptr) text += concat(" (", detail, ')');
  }
  return Fault{error.op_context, std::move(text)};
}

void Endpoint::check_events() {
  fi_eq_err_entry error{};
  if (!events_ || fi_eq_readerr(events_.get(), &error, 0) <= 0) return;
  fail(GSHMEM_ERR_SYSTEM, device_.name(), " has failed: ", fi_strerror(std::abs(error.err)),
       " (FI_LOG_LEVEL=warn shows why)");
}

int Endpoint::arm() {
  fid* queue = &completions_->fid;
  // If it refuses, there is work, which the poll before the nap finds.
  if (doorbell_ >= 0) fi_trywait(fabric_.get(), &queue, 1);
  return doorbell_;
}

}  // namespace gshmem::impl::ofi
