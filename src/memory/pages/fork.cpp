// glibc and other libraries' handlers write to memory in the child before ours runs. So the child
// does not inherit the shared pages at all, and its first fault on one puts the copies in place.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <cerrno>
#include <csignal>
#include <memory>

#include "memory/pages/moves.hpp"

namespace gshmem::impl {
namespace {

// An odd size, by which the fault handler knows its own stack.
constexpr size_t fault_stack_bytes = (size_t{128} << 10) + 48;

// In a mapping of its own, followed by its pieces: the child may lack the heap, the data segment
// and the table through which it calls libc.
struct Plan {
  char fault_stack[fault_stack_bytes];
  long (*system_call)(long, ...);
  size_t bytes;
  long parent;
  bool complete;
  bool guarded;
  bool installed;
  stack_t old_stack;
  sigset_t old_mask;
  Piece* first;
  Piece* last;
};

Plan* current;
bool unprepared;
struct sigaction old_action;

GSHMEM_BARE void end_child(long (*system_call)(long, ...)) {
  static constexpr char message[] =
      "gshmem: the child of a fork cannot get its own copy of shared memory\n";
  system_call(SYS_write, STDERR_FILENO, message, sizeof message - 1);
  system_call(SYS_exit_group, 127);
}

GSHMEM_BARE void install_copies(Plan& plan) {
  if (!plan.complete) end_child(plan.system_call);
  for (const Piece* piece = plan.first; piece != plan.last; ++piece) {
    const size_t bytes = piece->pages.end - piece->pages.start;
    if (plan.system_call(SYS_mremap, piece->copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                         piece->pages.start) == -1) {
      end_child(plan.system_call);
    }
  }
  plan.installed = true;
}

GSHMEM_BARE void on_fault(int signal, siginfo_t* info, void* context) {
  const stack_t& stack = static_cast<ucontext_t*>(context)->uc_stack;
  auto* plan = stack.ss_size == fault_stack_bytes ? static_cast<Plan*>(stack.ss_sp) : nullptr;
  if (plan != nullptr && !plan->installed && plan->system_call(SYS_getpid) != plan->parent) {
    install_copies(*plan);
  } else if (old_action.sa_handler == SIG_DFL || old_action.sa_handler == SIG_IGN) {
    sigaction(SIGSEGV, &old_action, nullptr);
  } else if ((old_action.sa_flags & SA_SIGINFO) != 0) {
    old_action.sa_sigaction(signal, info, context);
  } else {
    old_action.sa_handler(signal);
  }
}

// Fails where fork is called from a handler on an alternate stack.
bool catch_faults(Plan& plan) {
  const stack_t stack{.ss_sp = plan.fault_stack, .ss_flags = 0, .ss_size = fault_stack_bytes};
  if (sigaltstack(&stack, &plan.old_stack) != 0) return false;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &old_action);
  sigaddset(&action.sa_mask, SIGSEGV);
  pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, &plan.old_mask);
  return true;
}

void drop_plan() {
  if (current->guarded) {
    pthread_sigmask(SIG_SETMASK, &current->old_mask, nullptr);
    sigaction(SIGSEGV, &old_action, nullptr);
    sigaltstack(&current->old_stack, nullptr);
  }
  munmap(current, current->bytes);
  current = nullptr;
}

}  // namespace

void prepare_fork(std::vector<Piece> pieces, bool complete, OtherThreads others) noexcept {
  unprepared = !complete;
  if (pieces.empty()) return;
  const size_t bytes = sizeof(Plan) + pieces.size() * sizeof(Piece);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  unprepared = memory == MAP_FAILED;
  if (unprepared) return;
  Plan& plan = *(current = static_cast<Plan*>(memory));
  plan.system_call = syscall;
  plan.bytes = bytes;
  plan.parent = getpid();
  plan.first = reinterpret_cast<Piece*>(&plan + 1);
  plan.last = std::uninitialized_copy(pieces.begin(), pieces.end(), plan.first);
  pieces = std::vector<Piece>();
  plan.guarded = catch_faults(plan);
  plan.complete = complete && copy_from_file({plan.first, plan.last}, others) == 0;
  if (!plan.guarded) return;
  for (const Piece& piece : std::span(plan.first, plan.last)) {
    madvise(piece.pages.address(), piece.pages.bytes(), MADV_DONTFORK);
  }
}

void finish_fork_in_parent() noexcept {
  if (current == nullptr) return;
  const int saved = errno;
  for (const Piece& piece : std::span(current->first, current->last)) {
    madvise(piece.pages.address(), piece.pages.bytes(), MADV_DOFORK);
    if (piece.copy != nullptr) syscall(SYS_munmap, piece.copy, piece.pages.bytes());
  }
  drop_plan();
  errno = saved;
}

void finish_fork_in_child() noexcept {
  if (unprepared) end_child(syscall);
  if (current == nullptr) return;
  if (!current->installed) install_copies(*current);
  drop_plan();
}

}  // namespace gshmem::impl
