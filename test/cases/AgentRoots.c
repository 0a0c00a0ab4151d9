// The JVMTI agent of AgentRoots.java, which does what a debugger would.
#include <jvmti.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jvmtiEnv *jvmti;

static void check(jvmtiError error) {
    if (error == JVMTI_ERROR_NONE) return;
    printf("JVMTI error %d\n", error);
    exit(1);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities wanted = {.can_access_local_variables = 1, .can_generate_breakpoint_events = 1, .can_suspend = 1};
    (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2);
    check((*jvmti)->AddCapabilities(jvmti, &wanted));
    return JNI_OK;
}

JNIEXPORT void JNICALL Java_AgentRoots_setBreakpoint(JNIEnv *env, jclass cls, jclass type) {
    check((*jvmti)->SetBreakpoint(jvmti, (*env)->GetStaticMethodID(env, type, "touch", "()V"), 0));
}

JNIEXPORT void JNICALL Java_AgentRoots_setLocal(JNIEnv *env, jclass cls, jthread thread, jclass type) {
    jmethodID sleeper = (*env)->GetStaticMethodID(env, cls, "sleeper", "(Ljava/lang/Object;)V"), method = NULL;
    jlocation location;
    int depth = -1;
    check((*jvmti)->SuspendThread(jvmti, thread));
    while (method != sleeper) check((*jvmti)->GetFrameLocation(jvmti, thread, ++depth, &method, &location));
    check((*jvmti)->SetLocalObject(jvmti, thread, depth, 0, (*env)->AllocObject(env, type)));
    check((*jvmti)->ResumeThread(jvmti, thread));
}
