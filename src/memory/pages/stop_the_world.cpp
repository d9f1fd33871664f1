// Write protection would not do: it fails system calls with EFAULT, and kills a thread that blocks
// SIGSEGV or whose stack is protected. So threads are stopped, with the signal that glibc uses to
// make every thread follow a setuid. No thread can block that one, and glibc's own handler, which
// is put back afterwards, ignores a latecomer from another sender.
#include "memory/pages/stop_the_world.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>
#include <ctime>

namespace gshmem::impl {
namespace {

constexpr int stop_signal = 33;
constexpr int most_thread_ids = 1 << 22;
constexpr size_t mask_bytes = 8;
constexpr uint64_t every_signal = ~uint64_t{0};

using Handler = void (*)(int, siginfo_t*, void*);

// As the kernel has it. glibc's sigaction refuses this signal.
struct Action {
  Handler handler;
  unsigned long rest[3];
};

// Mapped afresh for each call, so it is zero and never among the pages that move.
struct Call {
  alignas(64) char stack[256 << 10];
  int (*work)(const void*);
  const void* argument;
  OtherThreads others;
  int result;
  volatile bool started;
  ucontext_t caller;
  ucontext_t callee;
  siginfo_t request;
  alignas(dirent64) char entries[4096];
  char text[1 << 20];                   // a file of /proc, which may list every group of the user
  uint8_t last_round[most_thread_ids];  // in which each thread was sent the signal
};

Call* call;
Action glibc_action;
int gate_closed;
int n_stopped;
int n_in_handler;

// From the moment that it counts as stopped, a thread must not write even to its stack.
GSHMEM_BARE void wait_at_gate() {
#ifdef __x86_64__
  asm volatile(
      "xor %%r10d, %%r10d\n lock incl %0\n"
      "1: mov %1, %%eax\n syscall\n cmp (%%rdi), %%edx\n je 1b"
      : "+m"(n_stopped)
      : "i"(SYS_futex), "D"(&gate_closed), "S"(FUTEX_WAIT_PRIVATE), "d"(1)
      : "rax", "rcx", "r10", "r11", "cc", "memory");
#else
  // Here a call leaves its return address in a register.
  __atomic_add_fetch(&n_stopped, 1, __ATOMIC_SEQ_CST);
  while (__atomic_load_n(&gate_closed, __ATOMIC_SEQ_CST) != 0) {
    syscall(SYS_futex, &gate_closed, FUTEX_WAIT_PRIVATE, 1, nullptr);
  }
#endif
}

GSHMEM_BARE void on_stop_signal(int signal, siginfo_t* info, void* context) {
  if (info->si_code != SI_QUEUE) {
    glibc_action.handler(signal, info, context);
    return;
  }
  const int saved = errno;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &every_signal, nullptr, mask_bytes);
  __atomic_add_fetch(&n_in_handler, 1, __ATOMIC_SEQ_CST);
  if (__atomic_load_n(&gate_closed, __ATOMIC_SEQ_CST) != 0) wait_at_gate();
  __atomic_sub_fetch(&n_in_handler, 1, __ATOMIC_SEQ_CST);
  errno = saved;
}

GSHMEM_BARE void nap(long microseconds) {
  const timespec time{0, microseconds * 1000};
  syscall(SYS_nanosleep, &time, nullptr);
}

GSHMEM_BARE unsigned long number_at(const char* text) {
  unsigned long number = 0;
  for (; *text >= '0' && *text <= '9'; ++text) number = number * 10 + (*text - '0');
  return number;
}

// Reads a thread's file into call->text. Returns its length, which is 0 if the thread has gone.
GSHMEM_BARE long read_thread_file(long threads, const char* thread, const char* name) {
  const long folder = syscall(SYS_openat, threads, thread, O_PATH | O_CLOEXEC);
  const long file = folder < 0 ? -1 : syscall(SYS_openat, folder, name, O_RDONLY | O_CLOEXEC);
  long length = file < 0 ? -1 : syscall(SYS_read, file, call->text, sizeof call->text - 1);
  if (length < 0 && (errno == ENOENT || errno == ESRCH)) length = 0;
  if (file >= 0) syscall(SYS_close, file);
  if (folder >= 0) syscall(SYS_close, folder);
  call->text[length > 0 ? length : 0] = '\0';
  return length;
}

// False for a thread that has ended, and for the kernel's io_uring workers.
GSHMEM_BARE bool runs_user_code(long threads, const char* thread) {
  long at = read_thread_file(threads, thread, "stat");
  if (at <= 0) return at < 0;
  const char* text = call->text;
  while (at > 0 && text[at] != ')') --at;
  if (text[at + 2] == 'Z' || text[at + 2] == 'X') return false;
  for (int fields = 0; fields < 7 && text[at] != '\0'; ++at) fields += text[at] == ' ' ? 1 : 0;
  constexpr unsigned long io_worker = 0x10;
  return (number_at(text + at) & io_worker) == 0;
}

// /proc may belong to an outer PID namespace. The thread's id in its own is the last one of NSpid.
// It is 0 if the thread has gone.
GSHMEM_BARE unsigned long id_of(long threads, const char* thread) {
  if (read_thread_file(threads, thread, "status") == 0) return 0;
  const char* const key = "\nNSpid:";
  const char* id = thread;
  int matched = 0;
  for (const char* at = call->text; *at != '\0'; ++at) {
    if (key[matched] != '\0') {
      matched = *at == key[matched] ? matched + 1 : static_cast<int>(*at == '\n');
    } else if (*at == '\t') {
      id = at + 1;
    } else if (*at == '\n') {
      break;
    }
  }
  return number_at(id);
}

// Signals the threads that are new in this round. Returns how many have to stop, or -1.
GSHMEM_BARE int signal_threads(long threads, uint8_t round) {
  const long process = syscall(SYS_getpid);
  const unsigned long self = syscall(SYS_gettid);
  call->request.si_code = SI_QUEUE;
  syscall(SYS_lseek, threads, 0L, SEEK_SET);
  int count = 0;
  long bytes = 0;
  while ((bytes = syscall(SYS_getdents64, threads, call->entries, sizeof call->entries)) > 0) {
    for (long at = 0; at < bytes;) {
      const auto* entry = reinterpret_cast<const dirent64*>(call->entries + at);
      at += entry->d_reclen;
      if (entry->d_name[0] == '.' || !runs_user_code(threads, entry->d_name)) continue;
      const unsigned long id = id_of(threads, entry->d_name);
      if (id == 0 || id == self) continue;
      ++count;
      uint8_t& last = call->last_round[id % most_thread_ids];
      if (last != round &&
          syscall(SYS_rt_tgsigqueueinfo, process, id, stop_signal, &call->request) == 0) {
        last = round;
      }
    }
  }
  return bytes < 0 ? -1 : count;
}

GSHMEM_BARE bool stop_threads(long threads, uint8_t round) {
  __atomic_store_n(&n_stopped, 0, __ATOMIC_SEQ_CST);
  __atomic_store_n(&gate_closed, 1, __ATOMIC_SEQ_CST);
  // A listing can skip a thread when another one ends, so two in a row have to agree.
  for (int look = 0, agreed = 0; look < 100 * round; ++look) {
    const int stopped = __atomic_load_n(&n_stopped, __ATOMIC_SEQ_CST);
    agreed = signal_threads(threads, round) == stopped ? agreed + 1 : 0;
    if (agreed == 2) return true;
    if (agreed == 0) nap(look < 20 ? 20 : 1000);
  }
  return false;
}

GSHMEM_BARE void release_threads() {
  __atomic_store_n(&gate_closed, 0, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, &gate_closed, FUTEX_WAKE_PRIVATE, INT_MAX);
  while (__atomic_load_n(&n_in_handler, __ATOMIC_SEQ_CST) != 0) nap(20);
}

// A thread that is starting has every signal blocked and may wait for one that has stopped, so a
// round that takes too long lets all go. The rounds add up to about 20 seconds.
GSHMEM_BARE int work_among_threads() {
  const long threads =
      syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (threads < 0) return errno;
  Action action = glibc_action;
  action.handler = on_stop_signal;
  __atomic_store_n(&n_in_handler, 0, __ATOMIC_SEQ_CST);
  syscall(SYS_rt_sigaction, stop_signal, &action, nullptr, mask_bytes);
  int result = ETIMEDOUT;
  for (uint8_t round = 1; round <= 20 && result == ETIMEDOUT; ++round) {
    if (round > 1) nap(1000);
    if (stop_threads(threads, round)) result = call->work(call->argument);
    release_threads();
  }
  syscall(SYS_rt_sigaction, stop_signal, &glibc_action, nullptr, mask_bytes);
  syscall(SYS_close, threads);
  return result;
}

GSHMEM_BARE void on_own_stack() {
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &every_signal, nullptr, mask_bytes);
  syscall(SYS_rt_sigaction, stop_signal, nullptr, &glibc_action, mask_bytes);
  // glibc installs its handler before it makes the first thread. 0 and 1 are SIG_DFL and SIG_IGN.
  const bool has_threads = reinterpret_cast<uintptr_t>(glibc_action.handler) > 1;
  const bool must_pause = has_threads && call->others == OtherThreads::pause;
  call->result = must_pause ? work_among_threads() : call->work(call->argument);
}

}  // namespace

GSHMEM_BARE int run_bare(OtherThreads others, int (*work)(const void*),
                         const void* argument) noexcept {
  const long memory = syscall(SYS_mmap, nullptr, sizeof(Call), PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0L);
  if (memory == -1) return errno;
  call = reinterpret_cast<Call*>(memory);
  call->work = work;
  call->argument = argument;
  call->others = others;
  getcontext(&call->callee);
  call->callee.uc_stack.ss_sp = call->stack;
  call->callee.uc_stack.ss_size = sizeof call->stack;
  call->callee.uc_link = &call->caller;
  makecontext(&call->callee, on_own_stack, 0);
  // AddressSanitizer would print a warning for swapcontext. Coming back restores the signal mask.
  getcontext(&call->caller);
  if (!call->started) {
    call->started = true;
    setcontext(&call->callee);
  }
  const int result = call->result;
  syscall(SYS_munmap, call, sizeof(Call));
  return result;
}

}  // namespace gshmem::impl
