// Teams that kernels use. Only the whole job can allocate, so their records lie in one symmetric
// array, and a team has the same slot on all its members. A handle is the address of the record,
// with a generation as in handles.hpp.
#pragma once

#include <gshmem.h>

#include <cstdint>
#include <span>

namespace gshmem::compat {

using TeamHandle = uint64_t*;

struct TeamRecords {
  void* first;
  size_t bytes_each;
  int count;
  int predefined;                               // the first slots, which no split takes
  void (*write)(gshmem_team_t team, int slot);  // fills in a record
  const char* limit_variable;                   // the advice when the table is full
};

void open_team_table(const TeamRecords& records);
void close_team_table();

TeamHandle add_predefined_team(gshmem_team_t team, int slot);

// Null for a null handle, and outside a job. Ends the program if the team has been destroyed.
gshmem_team_t team_behind(TeamHandle handle);

struct NewTeam {
  TeamHandle* result;
  gshmem_team_t team = nullptr;  // stays null on a PE that is no member
};
// Collective over the parent. Either all its members get their handles, or the teams are destroyed.
bool add_teams(gshmem_team_t parent, std::span<const NewTeam> teams);

// Collective over the team.
void destroy_team(TeamHandle handle);

}  // namespace gshmem::compat
