#include <jni.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static volatile int polls;

JNIEXPORT jlong Java_NativeOwners_allocate(JNIEnv *env, jclass type) { return (jlong)memset(malloc(200000), 1, 200000); }

void *poll_for_ever(void *unused) { for (;;) polls++; }

JNIEXPORT void Java_NativeOwners_startPolling(JNIEnv *env, jclass type) {
  pthread_t thread;
  pthread_create(&thread, NULL, poll_for_ever, NULL);
}
