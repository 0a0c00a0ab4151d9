// A C2 compiler thread receives SIGSEGV while it compiles CompilerCrash::checksum.
// Its test makes that the only method compiled, and repeats its compilation so that the signal cannot miss.
public class CompilerCrash {
    static volatile int sink;

    static native void faultCompiler();

    static int checksum(int seed) {
        for (int i = 0; i < 16; i++) seed = seed * 31 + (seed >>> 7) + i;
        return seed;
    }

    public static void main(String[] args) {
        System.loadLibrary("incidents");
        new Thread(CompilerCrash::faultCompiler, "signaller").start();
        while (true) sink = checksum(sink);
    }
}
