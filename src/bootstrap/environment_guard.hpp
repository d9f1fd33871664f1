// A PE's children inherit its launcher's variables, and must not take themselves for that PE. So a
// PE marks its place in the launch, by holding a socket name until it exits.
#pragma once

#include <string>

namespace gshmem::impl {

// `place` is any text that the PE's children will derive in the same way.
void take_place(const std::string& place);
bool ancestor_holds_place(const std::string& place);

}  // namespace gshmem::impl
