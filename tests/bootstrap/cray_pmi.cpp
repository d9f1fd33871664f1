// Stands in for Cray's PMI-2 library, with the current folder as its store. As in PMI, a value can
// be read only after a fence. TEST_PMI_SIZE is the size of the job.
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <string>

namespace {

int own_rank = -1;
int job_size = 0;
int fences = 0;

std::map<std::string, std::string>& unpublished() {
  static auto* const values = new std::map<std::string, std::string>;  // used by exit handlers
  return *values;
}

int number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoi(text) : 0;
}

std::string fence_file(int rank) {
  return "fence." + std::to_string(fences) + '.' + std::to_string(rank);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int PMI2_Initialized() { return own_rank >= 0 ? 1 : 0; }

int PMI2_Init(int* spawned, int* size, int* rank, int* application) {
  *spawned = *application = 0;
  *rank = own_rank = number_in("PALS_RANKID");
  *size = job_size = number_in("TEST_PMI_SIZE");
  return job_size > 0 ? 0 : 14;
}

int PMI2_Finalize() { return std::ofstream("finalized." + std::to_string(own_rank)) ? 0 : 1; }

int PMI2_KVS_Put(const char* key, const char* value) {
  return unpublished().emplace(key, value).second ? 0 : 1;
}

int PMI2_KVS_Fence() {
  for (const auto& [key, value] : unpublished()) std::ofstream(key) << value;
  unpublished().clear();
  ++fences;
  std::ofstream(fence_file(own_rank)).close();
  for (int rank = 0; rank < job_size; ++rank) {
    while (access(fence_file(rank).c_str(), F_OK) != 0) usleep(1000);
  }
  return 0;
}

int PMI2_KVS_Get(const char* /*job*/, int /*source*/, const char* key, char* value, int room,
                 int* length) {
  std::ifstream file(key);
  file.get(value, room);
  *length = static_cast<int>(file.gcount());
  return file ? 0 : 1;
}
}
// NOLINTEND(readability-identifier-naming)
