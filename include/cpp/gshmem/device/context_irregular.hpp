// SPDX-License-Identifier: MIT
// DeviceContext's indexed transfers and accumulates.
#pragma once

#include <gshmem/device.hpp>
#include <gshmem/device/scatter.hpp>

namespace gshmem {
namespace detail {

// The arguments of a call, whose sizes and strides are in elements.
template <class T>
GSHMEM_DEVICE Scatter scatter_of(Command command, const T* remote, const size_t* indices,
                                 const T* local, const Shape& elements) {
  const Shape shape = strided_elements<T>(elements.block, elements.count, elements.dest_stride,
                                          elements.source_stride);
  return {command,
          advance(const_cast<T*>(remote), 0),
          advance(const_cast<T*>(local), 0),
          indices,
          shape.block,
          shape.count,
          shape.dest_stride,
          shape.source_stride};
}

GSHMEM_DEVICE Shape dense_blocks(size_t block, size_t count) {
  return {block, count, static_cast<ptrdiff_t>(block), static_cast<ptrdiff_t>(block)};
}

template <Op op, class T>
GSHMEM_DEVICE Command accumulate_command(int pe) {
  using Element = Storage<T>;
  static_assert(op == Op::sum || op == Op::min || op == Op::max,
                "accumulates take sum, min or max");
  static_assert(supports<Element>(op), "this operation is not defined for this type");
  static_assert(accumulation<Element>(op).bytes <= 8, "no atomic is that wide");
  return Command::of(Command::accumulate, accumulation<Element>(op), pe);
}

template <class Group>
GSHMEM_DEVICE void run_scatter(const Handle& handle, Group group, const Scatter& what) {
  const int pe = what.command.pe;
  // Indices are checked one by one.
  const Footprint touched =
      footprint({what.block, what.indices != nullptr ? 1 : what.count}, what.remote_stride);
  const auto admits = [&](size_t index) {
    const bool overflows = checks_enabled && index >= SIZE_MAX / what.block;
    return check_access(handle, what.remote, overflows ? SIZE_MAX : (index + 1) * what.block, pe);
  };
  group.sync();
  if (what.block * what.count != 0 &&
      check_access(handle, what.remote + touched.begin, touched.bytes, pe,
                   what.accumulates() ? what.command.bytes : 1)) {
    if (char* remote = map_or_send(handle, group, what))
      scatter_mapped(group, what, remote, admits);
  }
  group.sync();
}

}  // namespace detail

template <class Group, class T>
GSHMEM_DEVICE void DeviceContext::put_indexed(Group group, T* dest, const size_t* indices,
                                              const Same<T>* source, size_t block, size_t count,
                                              int pe) const {
  detail::run_scatter(handle_, group,
                      detail::scatter_of<T>({detail::Command::put, 0, 0, 0, pe}, dest, indices,
                                            source, detail::dense_blocks(block, count)));
}

template <class Group, class T>
GSHMEM_DEVICE void DeviceContext::get_indexed(Group group, T* dest, const Same<T>* source,
                                              const size_t* indices, size_t block, size_t count,
                                              int pe) const {
  detail::run_scatter(handle_, group,
                      detail::scatter_of<T>({detail::Command::get, 0, 0, 0, pe}, source, indices,
                                            dest, detail::dense_blocks(block, count)));
}

template <Op op, class Group, class T>
GSHMEM_DEVICE void DeviceContext::accumulate(Group group, T* dest, const Same<T>* source,
                                             size_t count, int pe) const {
  accumulate_strided<op>(group, dest, 1, source, 1, 1, count, pe);
}

template <Op op, class Group, class T>
GSHMEM_DEVICE void DeviceContext::accumulate_strided(Group group, T* dest, ptrdiff_t dest_stride,
                                                     const Same<T>* source, ptrdiff_t source_stride,
                                                     size_t block, size_t count, int pe) const {
  detail::run_scatter(handle_, group,
                      detail::scatter_of<T>(detail::accumulate_command<op, T>(pe), dest, nullptr,
                                            source, {block, count, dest_stride, source_stride}));
}

template <Op op, class Group, class T>
GSHMEM_DEVICE void DeviceContext::accumulate_indexed(Group group, T* dest, const size_t* indices,
                                                     const Same<T>* source, size_t block,
                                                     size_t count, int pe) const {
  detail::run_scatter(handle_, group,
                      detail::scatter_of<T>(detail::accumulate_command<op, T>(pe), dest, indices,
                                            source, detail::dense_blocks(block, count)));
}

}  // namespace gshmem
