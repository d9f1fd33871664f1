#include "collective/host_collectives.hpp"

namespace gshmem::impl {

void HostCollectives::run(Pending& pending) {
  queue_.wait_for_all();
  workspace_.progress().check();
  drive([&] { return pending.advance(Pending::Caller::application); });
  pending.finish();
}

void HostCollectives::agree(const Signature& signature, const Outcome& mine) {
  Pending pending(means_, {signature, {}}, mine);
  run(pending);
}

void HostCollectives::barrier(const Signature& signature, const Outcome& mine) {
  // Those that are outstanding may still send to the application's memory.
  queue_.wait_for_all();
  const Outcome completed = attempt([&] { router().complete(); });
  agree(signature, mine ? mine : completed);
}

void HostCollectives::run(const Request& request, const Signature& signature, const Outcome& mine) {
  // One of those may produce this one's source.
  queue_.wait_for_all();
  Pending pending(means_, {signature, {}}, mine, request);
  run(pending);
}

void HostCollectives::allgather_bytes(const void* mine, void* all, size_t bytes) {
  run({Operation::collect, all, mine, bytes});
}

std::shared_ptr<Pending> HostCollectives::enqueue(const Request& request) {
  workspace_.progress().check();
  std::shared_ptr<Pending> pending;
  if (request.operation == Operation::barrier || request.operation == Operation::sync) {
    const Outcome completed = attempt([&] {
      if (request.operation == Operation::barrier) router().complete();
    });
    pending = std::make_shared<Pending>(means_, Header{{request.operation}, {}}, completed);
  } else {
    pending =
        std::make_shared<Pending>(means_, Header{request.signature(), {}}, Outcome{}, request);
  }
  queue_.push(pending);
  return pending;
}

bool HostCollectives::test(Pending& pending) {
  if (!queue_.test(pending)) return false;
  pending.finish();
  return true;
}

void HostCollectives::wait(Pending& pending) {
  queue_.wait(pending);
  pending.finish();
}

}  // namespace gshmem::impl
