// The team on which a plan is made, and the collective steps of making it.
#pragma once

#include <map>

#include "collective/host_collectives.hpp"

namespace gshmem::impl::halo {

// By member.
using Lists = std::map<int, std::vector<int64_t>>;

class Members {
 public:
  Members(const Workspace& workspace, HostCollectives& collectives, Scratch& scratch)
      : workspace_(workspace), collectives_(collectives), scratch_(scratch) {}

  [[nodiscard]] int me() const { return workspace_.my_pe(); }
  [[nodiscard]] int size() const { return workspace_.n_pes(); }
  [[nodiscard]] int job_pe(int pe) const { return workspace_.job_pe(pe); }
  // Such as "PE 3", by its number in the job.
  [[nodiscard]] std::string name(int pe) const { return concat("PE ", job_pe(pe)); }
  [[nodiscard]] const Router& router() const { return workspace_.router(); }
  [[nodiscard]] const Progress& progress() const { return workspace_.progress(); }
  [[nodiscard]] HostCollectives& collectives() const { return collectives_; }
  [[nodiscard]] Scratch& scratch() const { return scratch_; }
  [[nodiscard]] Target in_scratch(size_t offset, int pe) const {
    return {{&router().regions()[RegionId::scratch], offset}, job_pe(pe)};
  }

  // The rest is collective.

  // If the step fails on any member, it does on all.
  template <class Step>
  void together(Step step) const {
    collectives_.agree(attempt(step));
  }

  template <class Record>
  [[nodiscard]] Record of_first(Record mine) const {
    Record first = mine;
    collectives_.run({Operation::broadcast, &first, &mine, sizeof mine});
    return first;
  }

  // Both have a record for each member.
  template <class Record>
  [[nodiscard]] std::vector<Record> alltoall(const std::vector<Record>& outgoing) const {
    std::vector<Record> incoming(outgoing.size());
    collectives_.run({Operation::alltoall, incoming.data(), outgoing.data(), sizeof(Record)});
    return incoming;
  }

  // Gives each member the lists that are meant for it. Only their sizes go to all.
  [[nodiscard]] Lists deliver(const Lists& outgoing) const;

 private:
  const Workspace& workspace_;
  HostCollectives& collectives_;
  Scratch& scratch_;
};

}  // namespace gshmem::impl::halo
