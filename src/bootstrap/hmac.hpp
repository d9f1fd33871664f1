// HMAC-SHA-256, as in RFC 2104 and FIPS 180-4. The core links no library that has it.
#pragma once

#include <array>
#include <cstddef>
#include <span>

namespace gshmem::impl {

using Digest = std::array<std::byte, 32>;

Digest hmac(const Digest& key, std::span<const std::byte> message);

// The time taken does not tell how much of a guess was right.
bool equal_in_constant_time(const Digest& a, const Digest& b);

}  // namespace gshmem::impl
