// A healthy JVM that is nearly always reaching a safepoint: "spinner" polls only between loops of a thirtieth of a second,
// and the main thread asks for one collection after another. Run with the flags of SafepointStall.
// After a line of input, the next loop takes years.
public class RepeatedStalls {
    static volatile long sink;
    static volatile int length = 5_000;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 50_000; i++) sink = SafepointStall.spin(30);
        new Thread(() -> { while (true) sink = SafepointStall.spin(length); }, "spinner").start();
        System.out.println("ready");
        for (;; Thread.sleep(1)) {
            if (System.in.available() > 0) length = Integer.MAX_VALUE;
            System.gc();
        }
    }
}
