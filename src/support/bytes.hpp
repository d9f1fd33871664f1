// Hexadecimal text, random bytes and checksums.
#pragma once

#include <unistd.h>

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "support/error.hpp"

namespace gshmem::impl {

inline std::string to_hex(std::span<const std::byte> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::byte byte : bytes) {
    text += digits[std::to_integer<size_t>(byte) / 16];
    text += digits[std::to_integer<size_t>(byte) % 16];
  }
  return text;
}

// False unless `text` has two digits for each byte.
inline bool from_hex(std::string_view text, std::span<std::byte> bytes) {
  if (text.size() != 2 * bytes.size()) return false;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char* pair = &text[2 * i];
    unsigned char value = 0;
    if (std::from_chars(pair, pair + 2, value, 16).ptr != pair + 2) return false;
    bytes[i] = std::byte{value};
  }
  return true;
}

inline void fill_randomly(std::span<std::byte> bytes) {
  if (getentropy(bytes.data(), bytes.size()) != 0) fail_errno("cannot get random bytes");
}

// Not cryptographic.
inline uint64_t checksum(std::span<const std::byte> bytes) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const std::byte byte : bytes)
    hash = (hash ^ std::to_integer<uint64_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace gshmem::impl
