// Jobs that start from the options of gshmem_init: a unique id or a callback.
#include <sys/resource.h>

#include <atomic>
#include <barrier>
#include <latch>

#include "bootstrap/auth_listener.hpp"
#include "bootstrap/hub.hpp"
#include "bootstrap/tree.hpp"
#include "threads.hpp"

namespace gshmem::impl {
namespace {

Outcomes opening(const gshmem_options_t& options) {
  return {attempt([&] { open_bootstrap(options, {}); })};
}

void an_id_serves_one_job_after_another(void**) {
  for (const int size : {1, 2, 5, 13}) {
    const UniqueId id = local_id();
    assert_succeeded(on_pes(size, [&](int rank) {
      for (int job = 0; job < 5; ++job) {
        const auto bootstrap = open_id(id, rank, size);
        require(bootstrap->rank() == rank && bootstrap->size() == size);
        exchange(*bootstrap);
      }
    }));
  }
}

void jobs_with_different_ids_do_not_meet(void**) {
  const std::array ids{local_id(), local_id()};
  assert_succeeded(on_pes(4, [&](int thread) {
    const int job = thread % 2;
    require(allgather(*open_id(ids[job], thread / 2, 2), thread) == std::vector({job, job + 2}));
  }));
}

void a_damaged_id_is_refused(void**) {
  gshmem_unique_id_t id{};
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.unique_id = &id;
  options.n_pes = 1;
  assert_failed(opening(options), GSHMEM_ERR_ARGUMENT, "does not come from gshmem_make_unique_id");
  id = make_unique_id();
  for (unsigned char& byte : id.bytes) {
    byte ^= 1;
    assert_failed(opening(options), GSHMEM_ERR_ARGUMENT, "options.unique_id");
    byte ^= 1;
  }
  assert_succeeded(opening(options));
}

void an_id_keeps_as_many_addresses_as_fit(void**) {
  UniqueId id = local_id();
  id.addresses.assign(3, in6addr_loopback);
  for (uint32_t i = 0; i < 40; ++i) id.addresses.push_back(from_ipv4(htonl(INADDR_LOOPBACK + i)));
  const std::vector<IpAddress> kept = UniqueId::decode(id.encode()).addresses;
  assert_int_equal(kept.size(), 41);
  assert_true(address_text(kept[39]) == "127.0.0.40");
  assert_true(address_text(kept[40]) == "::1");
}

void missing_pes_are_listed(void**) {
  const UniqueId id = local_id();
  const Hello hello = Hello::mine(2, 6, impatient);
  // The first deadline of any PE counts, so PE 0 has all the time that it needs to hear of PE 2.
  const Outcomes outcomes = on_pes(2, [&](int thread) {
    if (thread == 0) return exchange(*open_id(id, 0, 6));
    Bootstrap client = join_hub("", "", call_pe_0(id), hello);
    exchange(client);
  });
  assert_failed(outcomes, GSHMEM_ERR_TIMEOUT, "PEs 1, 3-5 did not reach gshmem_init within 0.2 s");
}

void a_missing_pe_0_is_named(void**) {
  assert_failed({attempt([] { open_id(local_id(), 1, 2, impatient); })}, GSHMEM_ERR_TIMEOUT,
                "PE 0 was not found on this host");
}

void a_pe_that_gives_up_is_named(void**) {
  const UniqueId id = local_id();
  const Outcomes outcomes = on_pes(3, [&](int rank) {
    const auto bootstrap = open_id(id, rank, 3);
    exchange(*bootstrap);
    if (rank != 2) exchange(*bootstrap);
  });
  assert_failed({outcomes[0], outcomes[1]}, GSHMEM_ERR_PEER_LOST, concat("PE 2 (pid ", getpid()));
}

// The hub sends a PE only what it reads, so PE 0's traffic grows no faster than the job.
void pe_0_sends_each_pe_only_its_neighbours_endpoints(void**) {
  const UniqueId id = local_id();
  std::array<size_t, 4> received{};
  on_pes(4, [&](int rank) {
    if (rank == 0) return exchange(*open_id(id, 0, 4));
    const Descriptor socket = call_pe_0(id);
    const Hello hello = Hello::mine(rank, 4, patient);
    send_all(socket.get(), &hello, sizeof hello, never);
    send_frame(socket.get(), GSHMEM_OK, std::string(128, '\0'), never);
    Frame answer;
    receive_frame(socket.get(), answer, largest_part, never);
    received[rank] = answer.payload.size();
  });
  assert_true((received == std::array<size_t, 4>{0, 128, 256, 128}));
}

void pes_that_disagree_all_fail(void**) {
  const UniqueId id = local_id();
  assert_failed(on_pes(2, [&](int rank) { exchange(*open_id(id, rank, 2 + rank)); }),
                GSHMEM_ERR_MISMATCH, "expects 3 PEs, but the job has 2");
  assert_failed(on_pes(3, [&](int thread) { exchange(*open_id(id, std::min(thread, 1), 3)); }),
                GSHMEM_ERR_MISMATCH, "have the same rank: PE 1");

  Hello newer = Hello::mine(1, 2, patient);
  ++newer.protocol;
  Outcomes outcomes = on_pes(2, [&](int rank) {
    if (rank == 0) return exchange(*open_id(id, 0, 2));
    Bootstrap client = join_hub("", "", call_pe_0(id), newer);
    exchange(client);
  });
  assert_failed(outcomes, GSHMEM_ERR_MISMATCH, "use one version of gshmem");

  outcomes = on_pes(2, [&](int rank) {
    std::array<char, 4> all{};
    open_id(id, rank, 2)->allgather("ab", all.data(), 1 + rank);
  });
  assert_failed(outcomes, GSHMEM_ERR_MISMATCH, "start-up data of different sizes");
}

void every_pe_gets_the_error_of_the_lowest(void**) {
  const UniqueId id = local_id();
  const std::array<Outcome, 3> own{std::nullopt, Error(GSHMEM_ERR_NO_MEMORY, "full"),
                                   Error(GSHMEM_ERR_SETTING, "wrong")};
  assert_failed(on_pes(3, [&](int rank) { agree(*open_id(id, rank, 3), own[rank]); }),
                GSHMEM_ERR_NO_MEMORY, "PE 1: full");
}

std::atomic<size_t> callback_bytes;

// Three threads exchange through a callback. Each claims the rank that `claims` gives it.
Outcomes through_callback(std::array<int, 3> claims) {
  static std::barrier<> barrier(3);
  static std::array<const void*, 3> parts;
  return on_pes(3, [&](int place) {
    gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
    options.rank = claims[place];
    options.n_pes = 3;
    options.user_data = &place;
    options.allgather = [](const void* mine, void* all, size_t bytes, void* own_place) {
      callback_bytes += bytes;
      gather_from_threads(barrier, parts, *static_cast<int*>(own_place), mine, all, bytes);
      return 0;
    };
    exchange(*open_bootstrap(options, {}));
  });
}

void a_callback_must_match_the_ranks(void**) {
  assert_succeeded(through_callback({0, 1, 2}));
  assert_failed(through_callback({0, 2, 1}), GSHMEM_ERR_MISMATCH, "put PE 2 of 3 in place 1");
}

void a_callback_carries_only_the_ranks_and_an_endpoint(void**) {
  callback_bytes = 0;
  assert_succeeded(through_callback({0, 1, 2}));
  assert_int_equal(callback_bytes, 3 * (8 + 128));
}

// Only the parent of PE 3 is impatient. Where that keeps the tree from forming, it gets more time.
void a_pe_that_falls_silent_is_named_on_all(void**) {
  for (milliseconds patience = impatient; patience < patient; patience *= 2) {
    std::barrier barrier(4);
    std::array<const void*, 4> parts{};
    std::atomic<bool> has_tree = true;
    std::latch others_are_done(3);
    const Outcomes outcomes = on_pes(4, [&](int rank) {
      auto once = [&, calls = 0](const void* mine, void* all, size_t bytes) mutable {
        if (++calls > 1) {
          has_tree = false;
          fail(GSHMEM_ERR_BOOTSTRAP, "there is no tree");
        }
        gather_from_threads(barrier, parts, rank, mine, all, bytes);
      };
      Settings settings;
      settings.log = LogLevel::off;
      settings.init_timeout = rank == 2 ? patience : patient;
      Bootstrap bootstrap = connect_tree({"callback", rank, 4, once}, settings);
      if (rank == 3) return others_are_done.wait();
      const Outcome outcome = attempt([&] { allgather(bootstrap, rank); });
      others_are_done.count_down();
      if (outcome) throw Error(*outcome);
    });
    if (!has_tree) continue;
    return assert_failed({outcomes.begin(), outcomes.end() - 1}, GSHMEM_ERR_TIMEOUT,
                         ProcessName::mine().as_pe(3) + " did not go on with gshmem_init");
  }
  fail_msg("the tree never formed");
}

void pe_0_makes_room_for_a_socket_to_each_pe(void**) {
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  if (before.rlim_max < 1024) skip();
  rlimit limit{300, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &limit);
  const Outcome outcome = attempt([] { open_id(local_id(), 0, 400, milliseconds(1)); });
  getrlimit(RLIMIT_NOFILE, &limit);
  setrlimit(RLIMIT_NOFILE, &before);
  assert_failed({outcome}, GSHMEM_ERR_TIMEOUT, "PEs 1-399 did not reach");
  assert_int_equal(limit.rlim_cur, 700);
}

void a_faulty_callback_is_reported(void**) {
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.n_pes = 2;
  options.allgather = [](const void*, void*, size_t, void*) { return 17; };
  assert_failed(opening(options), GSHMEM_ERR_BOOTSTRAP, "options.allgather returned 17");
  options.allgather = [](const void*, void*, size_t, void*) { return 0; };
  assert_failed(opening(options), GSHMEM_ERR_MISMATCH, "left place 0 of 2 unfilled");
  options.allgather = [](const void*, void* all, size_t, void*) {
    std::ranges::copy(std::array{0, 2, 1, 2}, static_cast<int*>(all));  // as gshmem 1.0 sends them
    return 0;
  };
  assert_failed(opening(options), GSHMEM_ERR_MISMATCH, "use one version of gshmem");
}

void unfit_options_are_named(void**) {
  const gshmem_unique_id_t id = local_id().encode();
  const int comm = 0;
  gshmem_options_t options = GSHMEM_OPTIONS_DEFAULT;
  options.n_pes = 2;
  assert_failed(opening(options), GSHMEM_ERR_ARGUMENT, "need options.unique_id or");
  options.unique_id = &id;
  for (const int rank : {-1, 2}) {
    options.rank = rank;
    assert_failed(opening(options), GSHMEM_ERR_ARGUMENT, concat("options.rank is ", rank));
  }
  for (const int size : {-1, 0, INT_MAX}) {
    options.n_pes = size;
    assert_failed(opening(options), GSHMEM_ERR_ARGUMENT, concat("options.n_pes is ", size));
  }
  options.mpi_comm = &comm;
  assert_failed(opening(options), GSHMEM_ERR_ARGUMENT, "at most one of");
  options.unique_id = nullptr;
  assert_failed(opening(options), GSHMEM_ERR_ARGUMENT, "no shared MPI library");
}

int run_all() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(an_id_serves_one_job_after_another),
      cmocka_unit_test(jobs_with_different_ids_do_not_meet),
      cmocka_unit_test(a_damaged_id_is_refused),
      cmocka_unit_test(an_id_keeps_as_many_addresses_as_fit),
      cmocka_unit_test(missing_pes_are_listed),
      cmocka_unit_test(a_missing_pe_0_is_named),
      cmocka_unit_test(a_pe_that_gives_up_is_named),
      cmocka_unit_test(pe_0_sends_each_pe_only_its_neighbours_endpoints),
      cmocka_unit_test(pes_that_disagree_all_fail),
      cmocka_unit_test(every_pe_gets_the_error_of_the_lowest),
      cmocka_unit_test(a_callback_must_match_the_ranks),
      cmocka_unit_test(a_callback_carries_only_the_ranks_and_an_endpoint),
      cmocka_unit_test(a_pe_that_falls_silent_is_named_on_all),
      cmocka_unit_test(pe_0_makes_room_for_a_socket_to_each_pe),
      cmocka_unit_test(a_faulty_callback_is_reported),
      cmocka_unit_test(unfit_options_are_named),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}

}  // namespace
}  // namespace gshmem::impl

int main() { return gshmem::impl::run_all(); }
