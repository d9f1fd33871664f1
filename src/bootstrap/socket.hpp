// Non-blocking stream sockets that are closed on exec and never raise SIGPIPE.
#pragma once

#include <poll.h>

#include <cstddef>
#include <span>
#include <string>

#include "bootstrap/deadline.hpp"
#include "support/descriptor.hpp"

namespace gshmem::impl {

Descriptor open_socket(int family);

// Listens on a name in the abstract namespace, which leaves no file. Empty if the name is taken.
Descriptor listen_locally(const std::string& name);

// Empty if no process of this user listens there, or if it has no room before the deadline.
Descriptor connect_locally(const std::string& name, Deadline deadline);

// A name in that namespace that only shows who shares it, and the test for one.
Descriptor post_name(const std::string& name);
bool is_posted(const std::string& name);

bool peer_is_this_user(int local_socket);

// False if the deadline passed first.
bool wait_for_any(std::span<pollfd> watched, Deadline deadline);
bool wait_for(int fd, short events, Deadline deadline);

enum class Transfer { done, closed, late };

Transfer send_all(int socket, const void* data, size_t bytes, Deadline deadline);
Transfer receive_all(int socket, void* data, size_t bytes, Deadline deadline);

// Adds what has arrived to the `received` bytes that `data` has so far. Does not wait.
Transfer receive_more(int socket, void* data, size_t bytes, size_t& received);

}  // namespace gshmem::impl
