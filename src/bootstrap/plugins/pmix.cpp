// The plugin pmix. It uses none of PMIx's macros: they expand to calls that differ between versions
// of libpmix.so.2, and one build must work with them all.
#include <pmix.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>

#include "bootstrap/deadline.hpp"
#include "bootstrap/libraries.hpp"
#include "bootstrap/providers.hpp"
#include "support/plugin_entry.hpp"

namespace gshmem::impl {
namespace {

void check(pmix_status_t status, const char* call) {
  if (status == PMIX_SUCCESS) return;
  fail(GSHMEM_ERR_BOOTSTRAP, call, " failed: ", PMIx_Error_string(status));
}

pmix_info_t flag(std::string_view key) {
  pmix_info_t info{};
  key.copy(info.key, PMIX_MAX_KEYLEN);
  info.value.type = PMIX_BOOL;
  info.value.data.flag = true;
  return info;
}

// Older headers declare keys as arrays of this full size.
struct KeyName {
  explicit KeyName(std::string_view name) { name.copy(text, PMIX_MAX_KEYLEN); }
  pmix_key_t text{};
};

struct FreeValue {
  void operator()(pmix_value_t* value) const {
    if (value->type == PMIX_BYTE_OBJECT) std::free(value->data.bo.bytes);
    std::free(value);
  }
};
using Value = std::unique_ptr<pmix_value_t, FreeValue>;

// The process's one connection. PMIx counts its users, so the application's MPI may end before it.
class Client {
 public:
  static Client& instance() {
    // Never destroyed: a fence that was given up may still call back.
    static Client* client = nullptr;
    // One try only. After a PMIx_Init that found no server, the next would succeed as a job of one,
    // and the PMIx_Finalize of version 4.2 crashes.
    static const auto* const failure = new Outcome(attempt([] { client = new Client; }));
    if (*failure) throw Error(**failure);
    return *client;
  }

  [[nodiscard]] int rank() const { return static_cast<int>(me_.rank); }
  [[nodiscard]] int size() const { return size_; }

  void exchange(milliseconds timeout, const void* mine, void* parts, size_t bytes,
                Bootstrap::Sources sources) {
    const std::scoped_lock lock(exchange_mutex_);
    if (std::exchange(is_broken_, true)) {
      fail(GSHMEM_ERR_BOOTSTRAP, "PMIx cannot be used again after a start-up that failed in it");
    }
    if (!is_connected_) connect();                       // an exit handler is starting a job
    const KeyName key(concat("gshmem.", exchanges_++));  // a key used again yields cached values
    pmix_value_t value{};
    value.type = PMIX_BYTE_OBJECT;
    value.data.bo = {const_cast<char*>(static_cast<const char*>(mine)), bytes};
    check(PMIx_Put(PMIX_GLOBAL, key.text, &value), "PMIx_Put");
    check(PMIx_Commit(), "PMIx_Commit");
    if (!fence(after(timeout))) fail_late(missing_pes(key) + " did not reach gshmem_init", timeout);
    is_broken_ = false;

    auto* next = static_cast<char*>(parts);
    for (const int pe : sources(rank(), size_)) {
      const Value part = get(static_cast<pmix_rank_t>(pe), key);
      if (!part) fail(GSHMEM_ERR_PEER_LOST, "PE ", pe, " left no start-up data with PMIx");
      if (part->type != PMIX_BYTE_OBJECT || part->data.bo.size != bytes)
        fail_sizes_differ(rank(), pe);
      next = std::copy_n(part->data.bo.bytes, bytes, next);
    }
  }

 private:
  Client() {
    connect();
    size_ = job_number(PMIX_JOB_SIZE);
    if (size_ <= rank()) fail(GSHMEM_ERR_BOOTSTRAP, "PMIx does not tell the size of the job");
  }

  void connect() {
    if (const pmix_status_t status = PMIx_Init(&me_, nullptr, 0); status != PMIX_SUCCESS) {
      fail(GSHMEM_ERR_BOOTSTRAP, "cannot reach the launcher's PMIx server (",
           PMIx_Error_string(status), ")", single_pe_advice);
    }
    is_connected_ = true;
    // A launcher takes an exit without PMIx_Finalize for a crash. A forked child is not the PE.
    static const pid_t owner = getpid();
    (void)std::atexit([] {
      if (getpid() == owner) PMIx_Finalize(nullptr, 0);
      is_connected_ = false;
    });
  }

  Value get(pmix_rank_t rank, const KeyName& key, const pmix_info_t* option = nullptr) const {
    pmix_proc_t process = me_;
    process.rank = rank;
    pmix_value_t* value = nullptr;
    const pmix_status_t status =
        PMIx_Get(&process, key.text, option, option != nullptr ? 1 : 0, &value);
    return Value(status == PMIX_SUCCESS ? value : nullptr);
  }

  [[nodiscard]] int job_number(const char* key) const {
    const Value value = get(PMIX_RANK_WILDCARD, KeyName(key));
    return value && value->type == PMIX_UINT32 ? static_cast<int>(value->data.uint32) : 0;
  }

  // Enforces the deadline itself, since not every server honours PMIX_TIMEOUT.
  bool fence(Deadline deadline) {
    const auto finish = [](pmix_status_t status, void* data) {
      auto* client = static_cast<Client*>(data);
      const std::scoped_lock lock(client->fence_mutex_);
      client->fence_result_ = status;
      client->fence_ended_.notify_one();
    };
    const pmix_status_t started = PMIx_Fence_nb(nullptr, 0, &collect_, 1, finish, this);
    if (started == PMIX_OPERATION_SUCCEEDED) return true;
    check(started, "PMIx_Fence");
    std::unique_lock lock(fence_mutex_);
    if (!fence_ended_.wait_until(lock, deadline, [&] { return fence_result_.has_value(); })) {
      return false;
    }
    check(*std::exchange(fence_result_, std::nullopt), "PMIx_Fence");
    return true;
  }

  // Before a fence has ended, a server knows only of the PEs on its own node.
  [[nodiscard]] std::string missing_pes(const KeyName& key) {
    if (job_number(PMIX_LOCAL_SIZE) != size_) return missing_pes_across_nodes(key);
    const pmix_info_t no_waiting = flag(PMIX_IMMEDIATE);
    return pe_list(size_, [&](int pe) {
      return pe != rank() && !get(static_cast<pmix_rank_t>(pe), key, &no_waiting);
    });
  }

  // A server fetches the part of a PE on another node when asked, and waits if there is none yet.
  std::string missing_pes_across_nodes(const KeyName& key) {
    constexpr int most_pes = 4096;  // each PE asks for every other
    if (size_ > most_pes) return "some PE";
    const auto finish = [](pmix_status_t status, pmix_value_t* /*value*/, void* data) {
      static_cast<Query*>(data)->is_answered = status == PMIX_SUCCESS;
    };
    for (int pe = 0; pe < size_; ++pe) {
      Query& query = queries_.emplace_back(me_, pe, key);
      if (pe == rank()) {
        query.is_answered = true;
      } else if (PMIx_Get_nb(&query.process, query.key.text, nullptr, 0, finish, &query) !=
                 PMIX_SUCCESS) {
        return "some PE";
      }
    }
    std::this_thread::sleep_for(milliseconds(1000 + size_));
    return pe_list(size_, [&](int pe) { return !queries_[pe].is_answered; });
  }

  struct Query {
    Query(const pmix_proc_t& job, int pe, const KeyName& name) : process(job), key(name) {
      process.rank = static_cast<pmix_rank_t>(pe);
    }
    pmix_proc_t process;
    KeyName key;
    std::atomic<bool> is_answered = false;
  };

  static inline std::atomic<bool> is_connected_ = false;
  pmix_proc_t me_{};
  int size_ = 0;
  pmix_info_t collect_ = flag(PMIX_COLLECT_DATA);

  std::mutex exchange_mutex_;
  size_t exchanges_ = 0;
  bool is_broken_ = false;
  std::deque<Query> queries_;  // some are never answered

  std::mutex fence_mutex_;
  std::condition_variable fence_ended_;
  std::optional<pmix_status_t> fence_result_;
};

class Pmix final : public PmixPlugin {
 public:
  Bootstrap bootstrap(milliseconds timeout) override {
    Client& client = Client::instance();
    return Bootstrap::selective("pmix", client.rank(), client.size(),
                                std::bind_front(&Client::exchange, &client, timeout));
  }
};

}  // namespace
}  // namespace gshmem::impl

GSHMEM_PLUGIN(gshmem::impl::PmixPlugin, gshmem::impl::Pmix)
