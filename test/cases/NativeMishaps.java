// The argument names a native method that goes wrong.
public class NativeMishaps {
    static native int crashUnderHandler();
    static native int smashStack();
    static native int callNull();
    static native int readInlined();
    static native void abandonMutex();

    public static void main(String[] args) throws Exception {
        System.loadLibrary("incidents");
        if (args[0].equals("crashUnderHandler")) crashUnderHandler();
        if (args[0].equals("smashStack")) smashStack();
        if (args[0].equals("callNull")) callNull();
        if (args[0].equals("readInlined")) readInlined();
        abandonMutex();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
