#define _GNU_SOURCE
#include <errno.h>
#include <jni.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int pair[2];

/* The parent of a vfork waits uninterruptibly until its child ends. */
JNIEXPORT void JNICALL Java_KernelWaits_vfork(JNIEnv *env, jclass type) {
  if (vfork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  sleep(600);
  _exit(0);
}

__attribute__((constructor)) static void connect_pair(void) {
  struct timeval timeout = {600, 0};
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
}

JNIEXPORT jint JNICALL Java_KernelWaits_recv(JNIEnv *env, jclass type) {
  char bytes[8];
  long count = recv(pair[0], bytes, sizeof bytes, 0);
  return count < 0 ? -errno : count;
}

JNIEXPORT void JNICALL Java_KernelWaits_send(JNIEnv *env, jclass type) { send(pair[1], "abc", 3, 0); }

/* Each is 1 GiB, of which only the first MiB is ever used. */
JNIEXPORT jlongArray JNICALL Java_KernelWaits_share(JNIEnv *env, jclass type) {
  size_t size = 1L << 30;
  int file = memfd_create("shared", 0), segment = shmget(IPC_PRIVATE, size, 0600 | SHM_NORESERVE);
  ftruncate(file, size);
  jlong starts[] = {
      (jlong)mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),
      (jlong)mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0),
      (jlong)shmat(segment, 0, 0),
  };
  shmctl(segment, IPC_RMID, 0);
  for (int i = 0; i < 3; i++) memset((void *)starts[i], 'S' + i, 1 << 20);
  jlongArray result = (*env)->NewLongArray(env, 3);
  (*env)->SetLongArrayRegion(env, result, 0, 3, starts);
  return result;
}

static void end_thread(int signal) { syscall(SYS_exit, 0); }

JNIEXPORT void JNICALL Java_KernelWaits_endFirstThread(JNIEnv *env, jclass type) {
  signal(SIGRTMIN + 5, end_thread);
  syscall(SYS_tgkill, getpid(), getpid(), SIGRTMIN + 5);
}
