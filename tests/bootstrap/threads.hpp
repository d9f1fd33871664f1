// Jobs whose PEs are threads, for tests of the bootstrap layer by itself.
#pragma once

#include <barrier>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bootstrap/node_link.hpp"
#include "bootstrap/unique_id.hpp"
#include "harness/cmocka.h"

namespace gshmem::impl {

using Outcomes = std::vector<Outcome>;

// Runs `pe` on `count` threads and returns what each threw.
Outcomes on_pes(int count, const std::function<void(int rank)>& pe);

// For those threads: CMocka's assertions belong to the main one.
#define require(condition) \
  ((condition) ? void() : fail(GSHMEM_ERR_SYSTEM, "line ", __LINE__, ": ", #condition))

void assert_succeeded(const Outcomes& outcomes);
void assert_failed(const Outcomes& outcomes, gshmem_status_t status, const std::string& text);

// An id with no IP address, so that no TCP port is opened.
UniqueId local_id();

inline constexpr milliseconds patient{60'000};
inline constexpr milliseconds impatient{200};  // only for a wait that must fail

std::unique_ptr<Bootstrap> open_id(const UniqueId& id, int rank, int size,
                                   milliseconds timeout = patient);

// Fails unless allgathers of a few sizes deliver each PE's bytes to their place.
void exchange(Bootstrap& bootstrap);

// An allgather between threads. `parts` has a place for each.
void gather_from_threads(std::barrier<>& barrier, std::span<const void*> parts, int place,
                         const void* mine, void* all, size_t bytes);

// Connects to the Unix socket of `id` as soon as PE 0 listens.
Descriptor connect_to_pe_0(const UniqueId& id);
// Also shows the secret.
Descriptor call_pe_0(const UniqueId& id);

// Whether the other end closes without sending a byte.
bool is_dropped(const Descriptor& socket);

}  // namespace gshmem::impl
