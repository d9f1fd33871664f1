// SPDX-License-Identifier: MIT
// Indexed puts and gets, and accumulates, by a group of threads.
#pragma once

#include <gshmem/device/fabric.hpp>

namespace gshmem::detail {

// A put, a get or an accumulate of `count` blocks. Block i lies `indices[i]` strides from `remote`,
// or i strides if there are no indices. Sizes and strides are in bytes.
struct Scatter {
  Command command;
  char* remote;
  char* local;
  const size_t* indices;
  size_t block;
  size_t count;
  ptrdiff_t remote_stride;
  ptrdiff_t local_stride;

  [[nodiscard]] GSHMEM_HOST_DEVICE bool is_get() const { return command.kind == Command::get; }
  [[nodiscard]] GSHMEM_HOST_DEVICE bool accumulates() const {
    return command.kind == Command::accumulate;
  }
};

// Calls `action(remote, local)` for the group's share of the words. All blocks count as one array,
// so that short ones keep the whole group busy.
template <class Group, class Admits, class Action>
GSHMEM_DEVICE void for_each_word(Group group, const Scatter& what, char* remote, size_t width,
                                 Admits admits, Action action) {
  const size_t in_block = what.block / width;
  GSHMEM_NO_UNROLL
  for (size_t word = group.rank(); word < in_block * what.count; word += group.size()) {
    const size_t i = in_block == 1 ? word : word / in_block;
    const size_t index = what.indices != nullptr ? what.indices[i] : i;
    if (what.indices != nullptr && !admits(index)) continue;
    const size_t at = (word - i * in_block) * width;
    action(address_in(address_of(remote), index * what.remote_stride + at),
           what.local + static_cast<ptrdiff_t>(i) * what.local_stride + at);
  }
}

// By load and store, with `remote` for `what.remote`. It skips an index that `admits` refuses.
template <class Group, class Admits>
GSHMEM_DEVICE void scatter_mapped(Group group, const Scatter& what, char* remote, Admits admits) {
  if (what.accumulates()) {
    return with_width<8>(what.command.bytes, [&](auto width) {
      constexpr size_t bytes = decltype(width)::value;
      for_each_word(group, what, remote, bytes, admits, [&](char* there, const char* here) {
        WordUpdate change = what.command.change(bit_cast<Unsigned<bytes>>(read<bytes>(here)));
        change.bytes = bytes;
        combine_atomically<Unsigned<bytes == 8 ? 8 : 4>>(there, change);
      });
    });
  }
  with_width<16>(address_of(remote) | address_of(what.local) | what.block, [&](auto width) {
    constexpr size_t bytes = decltype(width)::value;
    for_each_word(group, what, remote, bytes, admits, [&](char* there, char* here) {
      write(what.is_get() ? here : there, read<bytes>(what.is_get() ? there : here));
    });
  });
}

// What is left of a Scatter that passes through the proxy's slots, as many blocks at a time as fit
// one with their indices.
class RemoteScatter {
 public:
  // With `is_awaited` each piece is complete on return, so that no later store can overtake it.
  GSHMEM_DEVICE RemoteScatter(const TeamState* state, const Scatter& what, bool is_awaited)
      : ticket_(state), left_(what) {
    if (is_awaited || what.is_get()) left_.command.flags |= Command::answered;
    if (what.indices != nullptr) left_.command.flags |= Command::indexed;
  }

  // Returns once the local buffer is free or filled.
  template <class Group>
  GSHMEM_DEVICE_OUTLINED void run(Group group) {
    if (group.rank() == 0) drain_nic_queue(ticket_.state(), left_.command.pe);
    GSHMEM_NO_UNROLL
    do {
      if (!ticket_.take(group)) return;
      fill_slot(group);
      gather_writes(group);
      if (group.rank() == 0) post_piece();
      if (is_answered()) ticket_.await_reply(group);
      if (left_.is_get()) copy_piece(group);
      group.sync();
      if (group.rank() == 0) ticket_.release();
    } while (next_piece());
    if (!is_answered() && group.rank() == 0) note_proxied(ticket_.state());
  }

 private:
  static constexpr size_t room = payload_size - 16;  // beside one index, or the padding of many

  template <class Group>
  GSHMEM_DEVICE_OUTLINED void fill_slot(Group group) const {
    auto* const indices = reinterpret_cast<size_t*>(ticket_.payload());
    GSHMEM_NO_UNROLL
    for (unsigned i = group.rank(); left_.indices != nullptr && i < rows(); i += group.size()) {
      indices[i] = left_.indices[i];
    }
    if (!left_.is_get()) copy_piece(group);
  }

  template <class Group>
  GSHMEM_DEVICE_OUTLINED void copy_piece(Group group) const {
    char* const data = ticket_.payload() + (left_.indices != nullptr ? index_bytes(rows()) : 0);
    copy_payload(group, !left_.is_get(), data, left_.local + at_, left_.local_stride, width(),
                 rows());
  }

  GSHMEM_DEVICE_OUTLINED void post_piece() {
    const ptrdiff_t dense = width();
    ticket_.shape() = {width(), rows(), left_.is_get() ? dense : left_.remote_stride,
                       left_.is_get() ? left_.remote_stride : dense};
    ticket_.request = {address_of(left_.remote + at_), 0, 0, left_.command};
    release_fence();
    ticket_.post();
  }

  // Returns whether there is another piece.
  GSHMEM_DEVICE_OUTLINED bool next_piece() {
    const ptrdiff_t done = rows();
    at_ += width();
    if (at_ < left_.block) return true;
    at_ = 0;
    left_.count -= done;
    left_.local += done * left_.local_stride;
    if (left_.indices != nullptr) {
      left_.indices += done;
    } else {
      left_.remote += done * left_.remote_stride;
    }
    return left_.count != 0;
  }

  [[nodiscard]] GSHMEM_DEVICE bool is_answered() const {
    return (left_.command.flags & Command::answered) != 0;
  }
  [[nodiscard]] GSHMEM_DEVICE unsigned width() const {
    return static_cast<unsigned>(smaller(left_.block - at_, room));
  }
  [[nodiscard]] GSHMEM_DEVICE unsigned rows() const {
    const unsigned each = width() + (left_.indices != nullptr ? unsigned{sizeof(size_t)} : 0);
    const unsigned most = left_.block <= room / 2 ? unsigned{room} / each : 1;
    return static_cast<unsigned>(smaller<size_t>(most, left_.count));
  }

  Ticket ticket_;
  Scatter left_;
  size_t at_ = 0;  // within the block
};

// Returns the member's address of `what.remote` if load and store will do. Otherwise it returns
// null, once the proxy has taken all on. That checks the indices too.
template <class Group>
GSHMEM_DEVICE char* map_or_send(const Handle& handle, Group group, const Scatter& what) {
  const uintptr_t remote = translate(handle, what.remote, what.command.pe,
                                     what.accumulates() ? Access::update : Access::data);
  if (remote > by_proxy_and_wait) return reinterpret_cast<char*>(remote);
  if (remote == refused) return nullptr;
  if constexpr (has_proxy_route) {
    RemoteScatter(&handle.memory->state, what, remote == by_proxy_and_wait).run(group);
  } else {
    raise(handle, Fault::route_left_out, what.remote, 0, what.command.pe);
  }
  return nullptr;
}

}  // namespace gshmem::detail
