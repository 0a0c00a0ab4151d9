#include <jni.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Linux 6.13 and later. */
#define GUARD_INSTALL 102

/* Not exported, so only the library's full symbol table names it. */
static void fill_pages(char *start, size_t bytes) { memset(start, 0x5a, bytes); }

JNIEXPORT jlong JNICALL Java_OddMappings_guard(JNIEnv *env, jclass type) {
  size_t page = sysconf(_SC_PAGESIZE);
  char *start = mmap(NULL, 16 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  fill_pages(start, 16 * page);
  return madvise(start + 8 * page, page, GUARD_INSTALL) == 0 ? (jlong)(start + 8 * page) : -1;
}

JNIEXPORT jint JNICALL Java_OddMappings_split(JNIEnv *env, jclass type) {
  size_t page = sysconf(_SC_PAGESIZE);
  FILE *maps = fopen("/proc/self/maps", "r");
  char line[4096];
  while (fgets(line, sizeof line, maps) && !strstr(line, "/libjvm.so")) {}
  fclose(maps);
  unsigned long start;
  sscanf(line, "%lx", &start);
  return mprotect((void *)(start + page), page, PROT_READ | PROT_WRITE | PROT_EXEC);
}
