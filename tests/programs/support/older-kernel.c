// Preloaded into the host, this takes from the kernel what older or stricter systems lack.
// LANDLOCK_VERSION is the version that it reports, or 0 for none. With NO_NAMESPACES, user namespaces are refused.
// With NO_LISTENER, the one seccomp listener is taken, as in some containers.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { LANDLOCK_CREATE_RULESET = 444, ASKS_FOR_VERSION = 1 };

static long (*real_syscall)(long, ...);
static long version = -1;
static int has_no_listener;

static void refuse_namespaces(void) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 1, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_unshare, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_NEWUSER, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) abort();
}

__attribute__((constructor)) static void begin(void) {
  real_syscall = dlsym(RTLD_NEXT, "syscall");
  if (getenv("LANDLOCK_VERSION")) version = atol(getenv("LANDLOCK_VERSION"));
  if (getenv("NO_NAMESPACES")) refuse_namespaces();
  has_no_listener = getenv("NO_LISTENER") != NULL;
}

// Landlock enforces only what a ruleset names, and a ruleset names only what the reported version has.
long syscall(long number, ...) {
  long a[6];
  va_list given;
  va_start(given, number);
  for (int index = 0; index < 6; index++) a[index] = va_arg(given, long);
  va_end(given);
  if (number == LANDLOCK_CREATE_RULESET && version == 0) return errno = ENOSYS, -1;
  if (number == LANDLOCK_CREATE_RULESET && version > 0 && (int)a[2] == ASKS_FOR_VERSION) return version;
  if (number == SYS_seccomp && has_no_listener && a[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER) return errno = EBUSY, -1;
  return real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
