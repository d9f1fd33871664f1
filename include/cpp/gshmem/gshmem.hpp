// SPDX-License-Identifier: MIT
/// @file gshmem.hpp
/// @brief The host API for C++17: typed, owning, and failing by exception.
///
/// gshmem_cpp(7) has an example, and the rules of the lifetimes.
#pragma once

#include <gshmem/host/buffer.hpp>
#include <gshmem/host/context.hpp>
#include <gshmem/host/halo.hpp>
#include <gshmem/host/ipc.hpp>
#include <gshmem/host/job.hpp>
#include <gshmem/host/request.hpp>
#include <gshmem/host/stream.hpp>
#include <gshmem/host/team.hpp>
#include <gshmem/host/window.hpp>
