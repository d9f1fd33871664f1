// A message that holds one of these words makes the test wire misbehave.
#pragma once

#include <cstdint>

namespace gshmem::test {

inline constexpr uint64_t cuts_the_link = 0x6b6e696c2d747563;      // both ends notice
inline constexpr uint64_t silences_the_link = 0x6b6e696c2d74756d;  // all is dropped from then on
inline constexpr uint64_t bends_its_put = 0x7475702d646e6562;      // its offset grows by 1 TiB

// A buffer of this size takes 3 s to register.
inline constexpr uint64_t slow_to_register = uint64_t{37} << 16;

}  // namespace gshmem::test
