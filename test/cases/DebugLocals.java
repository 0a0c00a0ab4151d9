// Threads that rest, or spin, in frames whose variables have known values. It is compiled with -g.
import java.lang.reflect.Method;
import java.util.concurrent.locks.LockSupport;

public class DebugLocals {
    static class Base { long wide; byte tiny; }
    static class Point extends Base { Object tag; int x; double y; }
    static class OnlyHere { int value = 1; }

    static volatile long sink;
    static volatile boolean isSpinning;
    int own = 5;

    static void rest(boolean forEver) { while (forEver) LockSupport.park(); }

    static long inner(String text, long big, boolean forEver) {
        int doubled = (int) big * 2;
        rest(forEver);
        return text.length() + big + doubled;
    }

    long outer(int seed, String text, Object nothing, OnlyHere only, boolean forEver) {
        long big = 9007199254740993L + seed;
        double ratio = seed / 4.0;
        float part = seed * 1.5f;
        char letter = (char) ('a' + seed);
        byte small = (byte) -seed;
        long constant = -5_000_000_000L;
        double pi = 3.14159;
        int dead = seed + 1;
        Point point = new Point();
        point.wide = big;
        point.tiny = small;
        point.tag = text;
        point.x = seed;
        point.y = ratio;
        long result = inner(text, seed, forEver);
        result += big + (long) (ratio + part + pi * result) + letter + small + constant + own + only.value;
        return result + point.wide + point.tiny + point.x + (long) point.y + (point.tag == nothing ? 1 : 0) + text.length();
    }

    static long spin(OnlyHere held, double step, long rounds) {
        double sum = 0;
        for (long round = 0; round < rounds || isSpinning; round++) sum += step * held.value;
        return (long) sum;
    }

    public static void main(String[] args) throws Exception {
        DebugLocals self = new DebugLocals();
        for (int i = 0; i < 30_000; i++) sink = self.outer(i % 20, "warm", null, new OnlyHere(), false) + spin(new OnlyHere(), i, 3);
        Runnable resting = () -> sink = self.outer(7, "seven", null, new OnlyHere(), true);
        Thread thread = new Thread(resting, "resting");
        thread.start();
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(5);
        // By reflection, since this is compiled for Java 8.
        for (Method method : Thread.class.getMethods()) {
            if (!method.getName().equals("startVirtualThread")) continue;
            thread = (Thread) method.invoke(null, resting);
            while (thread.getState() != Thread.State.WAITING) Thread.sleep(5);
        }
        // It compresses the references in the virtual thread's frames.
        System.gc();
        isSpinning = args.length > 0;
        if (isSpinning) new Thread(() -> sink = spin(new OnlyHere(), 0.25, 3), "spinning").start();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
