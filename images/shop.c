/* The native part of Shop.java: it waits for a card reader that never answers. */
#include <jni.h>
#include <poll.h>
#include <stddef.h>

static void poll_card_reader(void) {
  for (;;) poll(NULL, 0, -1);
}

JNIEXPORT void JNICALL Java_Shop_awaitPayment(JNIEnv *env, jclass shop) {
  poll_card_reader();
}
