#define _GNU_SOURCE
#include <jni.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static volatile sig_atomic_t handled;

static void count(int signal) { handled++; }

/* A lost SIGSEGV comes again when its instruction is retried. A lost signal of this kind is gone, and so shows. */
JNIEXPORT jint JNICALL Java_Signals_signalSelf(JNIEnv *env, jclass type, jint times) {
  signal(SIGRTMIN + 5, count);
  handled = 0;
  pid_t process = getpid(), thread = syscall(SYS_gettid);
  for (int i = 0; i < times; i++) syscall(SYS_tgkill, process, thread, SIGRTMIN + 5);
  return handled;
}
