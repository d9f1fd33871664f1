// Teams and contexts.
#include "api/entry.hpp"

using namespace gshmem::impl;  // NOLINT(google-build-using-namespace)

namespace {

// A split tells the other members of a missing result, instead of leaving them waiting.
Outcome clear(gshmem_team_t* team, const char* name) {
  return attempt([&] { result(team, name) = nullptr; });
}

}  // namespace

gshmem_team_t gshmem_world(gshmem_job_t job) {
  return query(job, gshmem_team_t{}, [](Job& self) { return wrap(&self.teams().world()); });
}

gshmem_team_t gshmem_node_team(gshmem_job_t job) {
  return query(job, gshmem_team_t{}, [](Job& self) { return wrap(&self.teams().node()); });
}

gshmem_team_t gshmem_shared_team(gshmem_job_t job) {
  return query(job, gshmem_team_t{}, [](Job& self) { return wrap(&self.teams().shared()); });
}

int gshmem_team_my_pe(gshmem_team_t team) {
  return query(team, -1, [](const Team& self) { return self.topology().my_pe; });
}

int gshmem_team_n_pes(gshmem_team_t team) {
  return query(team, -1, [](const Team& self) { return self.topology().size(); });
}

gshmem_job_t gshmem_team_job(gshmem_team_t team) {
  return query(team, gshmem_job_t{}, [](Team& self) { return wrap(&self.job()); });
}

int gshmem_team_translate(gshmem_team_t from, int pe, gshmem_team_t to) {
  const Team* source = unwrap(from);
  const Team* other = unwrap(to);
  return source != nullptr && other != nullptr ? source->translate(pe, *other) : -1;
}

gshmem_status_t gshmem_team_split_strided(gshmem_team_t parent, int start, int stride, int size,
                                          gshmem_team_t* team) {
  return enter(__func__, parent, [&](Team& self) {
    *team = wrap(self.job().teams().split_strided(self, start, stride, size, clear(team, "team")));
  });
}

gshmem_status_t gshmem_team_split_2d(gshmem_team_t parent, int width, gshmem_team_t* row,
                                     gshmem_team_t* column) {
  return enter(__func__, parent, [&](Team& self) {
    const Outcome no_row = clear(row, "row");
    const Outcome no_column = clear(column, "column");
    const auto teams = self.job().teams().split_2d(self, width, no_row ? no_row : no_column);
    *row = wrap(teams.first);
    *column = wrap(teams.second);
  });
}

gshmem_status_t gshmem_team_split(gshmem_team_t parent, int color, int key, gshmem_team_t* team) {
  return enter(__func__, parent, [&](Team& self) {
    *team = wrap(self.job().teams().split(self, color, key, clear(team, "team")));
  });
}

gshmem_status_t gshmem_team_destroy(gshmem_team_t team) {
  if (team == nullptr) return GSHMEM_OK;
  return enter(__func__, team, [&](Team& self) {
    self.job().refuse_forked_copy();
    self.job().teams().destroy(self);
  });
}

gshmem_ctx_t gshmem_default_ctx(gshmem_job_t job) { return gshmem_team_ctx(gshmem_world(job)); }

gshmem_ctx_t gshmem_team_ctx(gshmem_team_t team) {
  return query(team, gshmem_ctx_t{}, [](Team& self) { return wrap(&self.context()); });
}

gshmem_status_t gshmem_ctx_create(gshmem_team_t team, gshmem_ctx_t* ctx) {
  return enter(__func__, team, [&](Team& self) {
    result(ctx, "ctx") = nullptr;
    *ctx = wrap(&self.create_context());
  });
}

gshmem_status_t gshmem_ctx_destroy(gshmem_ctx_t ctx) {
  return enter(__func__, ctx, [&](Context& self) {
    job_of(self).refuse_forked_copy();
    self.team().destroy_context(self);
  });
}

gshmem_team_t gshmem_ctx_team(gshmem_ctx_t ctx) {
  return query(ctx, gshmem_team_t{}, [](Context& self) { return wrap(&self.team()); });
}
