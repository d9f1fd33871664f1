// glibc and other libraries' handlers write to memory in the child before ours runs. So the child
// does not inherit the shared pages at all, and its first fault on one puts the copies in place.
// The forking thread's stack changes after any copy, so that much is private during the fork.
#include "memory/pages/fork.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <cerrno>
#include <csignal>
#include <new>

#include "memory/pages/stop_the_world.hpp"

namespace gshmem::impl {
namespace {

// An odd size, by which the fault handler knows its own stack.
constexpr size_t fault_stack_bytes = (size_t{128} << 10) + 48;
constexpr size_t stack_below = size_t{16} << 10;
constexpr size_t stack_above = size_t{2} << 10;

struct Part {
  Piece piece;
  char* copy = nullptr;  // of a borrowed part: what it held
  bool borrowed = false;
};

// In a mapping of its own, followed by its parts: the child may lack the heap, the data segment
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
  Part* first;
  Part* last;
};

Plan* current;
bool unprepared;
struct sigaction old_action;

GSHMEM_BARE void end_child(long (*system_call)(long, ...)) {
  static constexpr char message[] =
      "gshmem: the child of a fork cannot get its own copy of registered memory\n";
  system_call(SYS_write, STDERR_FILENO, message, sizeof message - 1);
  system_call(SYS_exit_group, 127);
}

GSHMEM_BARE void install_copies(Plan& plan) {
  if (!plan.complete) end_child(plan.system_call);
  for (const Part* part = plan.first; part != plan.last; ++part) {
    const size_t bytes = part->piece.pages.end - part->piece.pages.start;
    if (part->borrowed) {
      plan.system_call(SYS_munmap, part->copy, bytes);
    } else if (plan.system_call(SYS_mremap, part->copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                                part->piece.pages.start) == -1) {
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

void add_part(Plan& plan, Piece piece, Span limits, bool borrowed) {
  const Span pages = piece.pages.within(limits);
  if (pages.empty()) return;
  piece.offset += pages.start - piece.pages.start;
  piece.pages = pages;
  new (plan.last++) Part{piece, nullptr, borrowed};
}

}  // namespace

void prepare_fork(std::vector<Piece> pieces, bool complete) noexcept {
  unprepared = !complete;
  if (pieces.empty()) return;
  const size_t bytes = sizeof(Plan) + 3 * pieces.size() * sizeof(Part);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  unprepared = memory == MAP_FAILED;
  if (unprepared) return;
  Plan& plan = *(current = static_cast<Plan*>(memory));
  plan.system_call = syscall;
  plan.bytes = bytes;
  plan.parent = getpid();
  plan.complete = complete;
  plan.first = plan.last = reinterpret_cast<Part*>(&plan + 1);
  const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  const Span stack = Span::around(frame - stack_below, stack_below + stack_above);
  for (const Piece& piece : pieces) {
    add_part(plan, piece, {0, stack.start}, false);
    add_part(plan, piece, stack, true);
    add_part(plan, piece, {stack.end, UINTPTR_MAX}, false);
  }
  pieces = std::vector<Piece>();
  plan.guarded = catch_faults(plan);
  for (Part& part : std::span(plan.first, plan.last)) {
    part.copy = copy_of(part.piece);
    part.borrowed = part.borrowed && part.copy != nullptr;
    if (part.borrowed && borrow(part.piece, part.copy) != 0) part.borrowed = plan.complete = false;
    if (part.copy == nullptr) plan.complete = false;
    if (plan.guarded && !part.borrowed) {
      madvise(part.piece.pages.address(), part.piece.pages.bytes(), MADV_DONTFORK);
    }
  }
}

void finish_fork_in_parent() noexcept {
  if (current == nullptr) return;
  const int saved = errno;
  for (const Part& part : std::span(current->first, current->last)) {
    const Span pages = part.piece.pages;
    // Going on without it would lose what peers write.
    while (part.borrowed && give_back(part.piece, part.copy) != 0) sleep(1);
    madvise(pages.address(), pages.bytes(), MADV_DOFORK);
    if (part.copy != nullptr) syscall(SYS_munmap, part.copy, pages.bytes());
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
