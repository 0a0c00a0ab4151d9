// The native method of ForeignBreak.java: 30,000 blocks of 1,000 bytes, with two foreign stretches among them.
#include <jni.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile sink;

static void leak(void) {
    for (int i = 0; i < 10000; i++) memset(sink = malloc(1000), 'x', 1000);
}

JNIEXPORT void JNICALL Java_ForeignBreak_leakAroundBreak(JNIEnv *env, jclass cls) {
    leak();
    sink = sbrk(4096);
    leak();
    // This one is not aligned, and is full of words that could be sizes.
    long *words = sbrk(100004);
    for (int i = 0; i < 12500; i++) words[i] = 0x41 + 0x1000 * (i % 7);
    for (int i = 0; i < 12500; i += 3) words[i] = 0;
    leak();
}
