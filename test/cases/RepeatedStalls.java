// A healthy JVM that is nearly always reaching a safepoint: "spinner" polls only between loops of a fifth of a second,
// and the main thread asks for one collection after another. Run with the flags of SafepointStall.
public class RepeatedStalls {
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 50_000; i++) sink = SafepointStall.spin(30);
        new Thread(() -> { while (true) sink = SafepointStall.spin(15_000); }, "spinner").start();
        System.out.println("ready");
        for (;; Thread.sleep(1)) System.gc();
    }
}
