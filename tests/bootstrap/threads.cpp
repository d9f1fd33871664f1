#include "threads.hpp"

#include <cstring>
#include <thread>

namespace gshmem::impl {

Outcomes on_pes(int count, const std::function<void(int rank)>& pe) {
  Outcomes outcomes(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] { outcomes[rank] = attempt([&] { pe(rank); }); });
  }
  for (std::thread& thread : threads) thread.join();
  return outcomes;
}

void assert_succeeded(const Outcomes& outcomes) {
  std::string failures;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    if (outcomes[i]) failures += concat("thread ", i, ": ", outcomes[i]->what(), '\n');
  }
  assert_string_equal(failures.c_str(), "");
}

void assert_failed(const Outcomes& outcomes, gshmem_status_t status, const std::string& text) {
  for (const Outcome& outcome : outcomes) {
    const std::string message = outcome ? outcome->what() : "success";
    if (outcome && outcome->status() == status && message.find(text) != std::string::npos) continue;
    fail_msg("expected status %d \"%s\", got %d \"%s\"", status, text.c_str(),
             outcome ? outcome->status() : GSHMEM_OK, message.c_str());
  }
}

UniqueId local_id() {
  UniqueId id = UniqueId::decode(make_unique_id());
  id.addresses.clear();
  return id;
}

std::unique_ptr<Bootstrap> open_id(const UniqueId& id, int rank, int size, milliseconds timeout) {
  const gshmem_unique_id_t bytes = id.encode();
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.unique_id = &bytes;
  options.rank = rank;
  options.n_pes = size;
  Settings settings;
  settings.init_timeout = timeout;
  return open_bootstrap(options, settings);
}

void exchange(Bootstrap& bootstrap) {
  // The largest result is more than a socket's buffer holds.
  for (const size_t bytes : {1, 1000, 1'000'000 / bootstrap.size() / bootstrap.size()}) {
    const auto part_of = [&](int pe) { return std::string(bytes, static_cast<char>(pe + bytes)); };
    std::string expected;
    for (int pe = 0; pe < bootstrap.size(); ++pe) expected += part_of(pe);
    std::string all(expected.size(), '\0');
    bootstrap.allgather(part_of(bootstrap.rank()).data(), all.data(), bytes);
    require(all == expected);
  }
}

void gather_from_threads(std::barrier<>& barrier, std::span<const void*> parts, int place,
                         const void* mine, void* all, size_t bytes) {
  parts[place] = mine;
  barrier.arrive_and_wait();
  for (size_t i = 0; i < parts.size(); ++i) {
    std::memcpy(static_cast<char*>(all) + i * bytes, parts[i], bytes);
  }
  barrier.arrive_and_wait();
}

Descriptor connect_to_pe_0(const UniqueId& id) {
  for (const Deadline deadline = after(patient);; std::this_thread::sleep_for(milliseconds(1))) {
    if (Descriptor socket = connect_locally(id.key.socket_name(), deadline)) return socket;
    require(Clock::now() < deadline);
  }
}

Descriptor call_pe_0(const UniqueId& id) {
  Descriptor socket = connect_to_pe_0(id);
  send_all(socket.get(), &id.key.secret, sizeof id.key.secret, never);
  return socket;
}

bool is_dropped(const Descriptor& socket) {
  char byte = 0;
  return receive_all(socket.get(), &byte, 1, after(patient)) == Transfer::closed;
}

}  // namespace gshmem::impl
