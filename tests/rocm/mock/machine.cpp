#include "machine.hpp"

#include <cstdlib>

#include "fault.hpp"

namespace gshmem::mock {
namespace {

Machine from_environment() {
  const char* name = std::getenv("MOCK_KFD_MODEL");
  const char* count = std::getenv("MOCK_KFD_GPUS");
  const long gpus = count != nullptr ? std::strtol(count, nullptr, 10) : 0;
  if (gpus < 1 || gpus > max_gpus) fault("MOCK_KFD_GPUS must be from 1 to ", max_gpus);
  for (const Model& model : models) {
    if (name != nullptr && std::string_view(name) == model.name) {
      return {model, static_cast<int>(gpus)};
    }
  }
  fault("MOCK_KFD_MODEL names no model of machine.hpp");
}

}  // namespace

const Machine& machine() {
  static const Machine current = from_environment();
  return current;
}

}  // namespace gshmem::mock
