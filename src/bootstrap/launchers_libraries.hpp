// Which of a machine's MPI and PMIx libraries belong to the launcher of this process.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gshmem::impl {

// What to give dlopen, the best first: the files with one of these names in the launcher's own
// installation. If it has none or cannot be seen, as from a container, the names themselves.
std::vector<std::string> in_launchers_installation(const std::vector<std::string>& names);

// The file names of the MPIs that can start under this launcher, through the provider `bootstrap`.
std::vector<std::string> names_of_launchers_mpi(std::string_view bootstrap);

// Whether an MPI can start there, by the first line of its description.
bool suits_launcher(const std::string& version, std::string_view bootstrap);

// Whether an MPI's launcher has started this process, and had that variable already.
bool mpi_launcher_has_inherited(const char* variable);

}  // namespace gshmem::impl
