// The network's benchmark beside plain libfabric, on its tcp provider. That side has one thread,
// spins, and uses no wait object.
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <array>
#include <cstring>
#include <random>

#include "network.hpp"

namespace network_bench {
namespace {

void check(ssize_t result) { require(result >= 0, fi_strerror(static_cast<int>(-result))); }

class Libfabric final : public Baseline {
 public:
  explicit Libfabric(const Bench& bench)
      : source_(bench.source()), dest_(bench.dest()), is_origin_(bench.is_origin()) {
    open(interface_in(bench.route()));
    Card mine{{}, expose(source_, regions_[0]), expose(dest_, regions_[1])};
    size_t length = mine.address.size();
    check(fi_getname(&endpoint_->fid, mine.address.data(), &length));
    for (const int root : {0, 1}) {
      Card card = mine;
      must(gshmem_broadcast(gshmem_world(bench.job()), &card, &card, sizeof card, root));
      if (is_origin_ != (root == 0)) theirs_ = card;
    }
    check(fi_av_insert(peers_, theirs_.address.data(), 1, &peer_, 0, nullptr));
  }
  Libfabric(const Libfabric&) = delete;
  Libfabric& operator=(const Libfabric&) = delete;
  ~Libfabric() override {
    for (fid* object : {&endpoint_->fid, &regions_[0]->fid, &regions_[1]->fid, &queue_->fid,
                        &peers_->fid, &domain_->fid, &fabric_->fid}) {
      fi_close(object);
    }
  }

  [[nodiscard]] const char* name() const override { return "libfabric"; }

  void round_trips() override {
    for (int i = 0; i < trips; ++i) {
      receive(dest_ + i);
      if (is_origin_) inject(source_ + i);
      wait();
      if (!is_origin_) inject(source_ + i);
    }
  }
  void large_puts() override {
    for (int i = 0; is_origin_ && i < large_count; ++i) {
      start([&] {
        return fi_write(endpoint_, source_, 8 * large_words, nullptr, peer_, 0, theirs_.dest_key,
                        nullptr);
      });
    }
    answer();
  }
  void large_gets() override {
    for (int i = 0; is_origin_ && i < large_count; ++i) {
      start([&] {
        return fi_read(endpoint_, dest_, 8 * large_words, nullptr, peer_, 0, theirs_.source_key,
                       nullptr);
      });
    }
    answer();
  }
  void small_puts() override {
    for (size_t i = 0; is_origin_ && i < small_count; ++i) {
      repeat([&] {
        return fi_inject_write(endpoint_, source_ + i, 8, peer_, 8 * i, theirs_.dest_key);
      });
    }
    answer();
  }

 private:
  struct Card {
    std::array<char, 32> address;
    uint64_t source_key;
    uint64_t dest_key;
  };

  // "ofi (tcp on lo): ..."
  static std::string interface_in(const std::string& route) {
    const std::string_view before = "ofi (tcp on ";
    require(route.starts_with(before), "set GSHMEM_NETWORK=ofi and GSHMEM_OFI_PROVIDER=tcp");
    return route.substr(before.size(), route.find(')') - before.size());
  }

  void open(const std::string& interface) {
    fi_info* hints = fi_allocinfo();
    hints->fabric_attr->prov_name = strdup("tcp");
    hints->domain_attr->name = strdup(interface.c_str());
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->caps = FI_MSG | FI_RMA;
    hints->addr_format = FI_SOCKADDR_IN;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = FI_ORDER_SAW;
    fi_info* info = nullptr;
    check(fi_getinfo(FI_VERSION(1, 14), nullptr, nullptr, 0, hints, &info));
    fi_av_attr table{};
    fi_cq_attr queue{};
    queue.format = FI_CQ_FORMAT_CONTEXT;
    check(fi_fabric(info->fabric_attr, &fabric_, nullptr));
    check(fi_domain(fabric_, info, &domain_, nullptr));
    check(fi_av_open(domain_, &table, &peers_, nullptr));
    check(fi_cq_open(domain_, &queue, &queue_, nullptr));
    check(fi_endpoint(domain_, info, &endpoint_, nullptr));
    check(fi_ep_bind(endpoint_, &peers_->fid, 0));
    check(fi_ep_bind(endpoint_, &queue_->fid, FI_TRANSMIT | FI_RECV));
    check(fi_enable(endpoint_));
    fi_freeinfo(info);
    fi_freeinfo(hints);
  }

  uint64_t expose(uint64_t* words, fid_mr*& region) {
    std::random_device random;
    check(fi_mr_reg(domain_, words, 8 * large_words, FI_REMOTE_READ | FI_REMOTE_WRITE, 0,
                    uint64_t{random()} << 32 | random(), 0, &region, nullptr));
    return fi_mr_key(region);
  }

  void poll() {
    fi_cq_entry entry{};
    const ssize_t count = fi_cq_read(queue_, &entry, 1);
    if (count == -FI_EAGAIN) return;
    check(count);
    --pending_;
  }
  void wait() {
    while (pending_ != 0) poll();
  }
  template <class Post>
  void repeat(Post post) {
    ssize_t result = 0;
    while ((result = post()) == -FI_EAGAIN) poll();
    check(result);
  }
  template <class Post>
  void start(Post post) {
    repeat(post);
    ++pending_;
  }
  void inject(const uint64_t* word) {
    repeat([&] { return fi_inject(endpoint_, word, 8, peer_); });
  }
  void receive(uint64_t* word) {
    start([&] { return fi_recv(endpoint_, word, 8, nullptr, FI_ADDR_UNSPEC, nullptr); });
  }

  // The target polls until the origin's last message, and answers it.
  void answer() {
    uint64_t word = 0;
    wait();
    receive(&word);
    if (is_origin_) inject(source_);
    wait();
    if (!is_origin_) inject(source_);
  }

  uint64_t* source_;
  uint64_t* dest_;
  bool is_origin_;
  fid_fabric* fabric_ = nullptr;
  fid_domain* domain_ = nullptr;
  fid_av* peers_ = nullptr;
  fid_cq* queue_ = nullptr;
  fid_ep* endpoint_ = nullptr;
  std::array<fid_mr*, 2> regions_{};
  Card theirs_{};
  fi_addr_t peer_ = 0;
  int pending_ = 0;
};

}  // namespace
}  // namespace network_bench

int main(int argc, char** argv) {
  network_bench::Bench bench(GSHMEM_OPTIONS_DEFAULT, argc, argv);
  network_bench::Libfabric libfabric(bench);
  bench.run(libfabric);
  // Neither closes its endpoint while the other's last message is on its way.
  network_bench::must(gshmem_barrier(gshmem_world(bench.job())));
}
