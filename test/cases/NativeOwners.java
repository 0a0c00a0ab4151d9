// 1,000 dead objects each own 200 kB from malloc, and a thread of the native library spins.
public class NativeOwners {
    static class Picture { final long nativePtr = allocate(); }

    static native long allocate();
    static native void startPolling();

    static void load() { new Picture(); }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("NativeOwners");
        for (int i = 0; i < 1000; i++) load();
        startPolling();
        System.out.println("ready");
        Thread.sleep(600_000);
    }
}
