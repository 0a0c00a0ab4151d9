/* Single instructions of x86-64 whose bad operand is known. */
#include <jni.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

static void *table[2];

JNIEXPORT void JNICALL Java_BadOperands_crash(JNIEnv *env, jclass cls, jstring name) {
#ifdef __x86_64__
  const char *how = (*env)->GetStringUTFChars(env, name, NULL);
  char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *guard = page + 4096;
  mprotect(guard, 4096, PROT_NONE);
  /* Made at run time, since a redacted image keeps a library's constants. */
  long text = 0;
  for (int at = 0; at < 6; at++) ((volatile char *)&text)[at] = "secret"[at] - 32;
  if (!strcmp(how, "unhandled-text")) signal(SIGSEGV, SIG_DFL), how = "short-text";
  if (!strcmp(how, "copy")) __asm__ volatile("movsb" : : "S"(guard), "D"(guard - 8));
  if (!strcmp(how, "indexed")) __asm__ volatile("movl 8(%%rdx,%%rcx,4), %%eax" : : "d"(0L), "c"(3L));
  if (!strcmp(how, "crossing")) __asm__ volatile("movq (%%rdx), %%rax" : : "d"(guard - 4));
  if (!strcmp(how, "slot")) __asm__ volatile("call *8(%%rbx)" : : "b"(table));
  if (!strcmp(how, "jump")) __asm__ volatile("jmp *%%rcx" : : "c"(0xdeadbeefdeadbeef));
  if (!strcmp(how, "misaligned")) __asm__ volatile("movdqa (%%rdx), %%xmm0" : : "d"(page + 1));
  if (!strcmp(how, "segment")) __asm__ volatile("subq %%fs:0, %%rdx; movl %%fs:(%%rdx), %%eax" : : "d"(guard));
  if (!strcmp(how, "wide-text")) __asm__ volatile("movl (%%rdx), %%eax" : : "d"(text | 0x7770L << 48));
  if (!strcmp(how, "short-text")) __asm__ volatile("movl (%%rdx), %%eax" : : "d"(text));
  if (!strcmp(how, "called-text")) __asm__ volatile("call *%%rdx" : : "d"(text));
  if (!strcmp(how, "returned-text")) __asm__ volatile("push %%rdx; push %%rdx; push %%rdx; ret" : : "d"(text));
#endif
}
