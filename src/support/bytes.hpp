// Hexadecimal text, random bytes and checksums.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace gshmem::impl {

std::string to_hex(std::span<const std::byte> bytes);
// False unless `text` has two digits for each byte.
bool from_hex(std::string_view text, std::span<std::byte> bytes);

void fill_randomly(std::span<std::byte> bytes);

// Not cryptographic.
uint64_t checksum(std::span<const std::byte> bytes);

}  // namespace gshmem::impl
