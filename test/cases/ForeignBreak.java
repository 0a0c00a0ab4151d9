// Other code moves the program break between two runs of malloc. Run with MALLOC_ARENA_MAX=1. An argument names a library to
// load first.
public class ForeignBreak {
    static native void leakAroundBreak();

    public static void main(String[] args) throws Exception {
        if (args.length > 0) System.load(args[0]);
        System.loadLibrary("ForeignBreak");
        leakAroundBreak();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
