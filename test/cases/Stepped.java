// One thread that goes through every kind of call, again and again. `step` says which method `round` is calling.
import java.util.*;

public class Stepped {
    interface Shape { int sides(); }
    static class Line implements Shape { public int sides() { return 1; } }
    static class Angle implements Shape { public int sides() { return 2; } }
    static class Square implements Shape { public int sides() { return 4; } }

    static final Shape[] SHAPES = { new Line(), new Angle(), new Square() };
    static final RuntimeException FAILURE = new IllegalStateException();
    static final Object MONITOR = new Object();
    static final Object[] ITEMS = new Object[40];
    static final Object[] OLD = new Object[4096];
    static volatile int step;
    static Object sink;
    static long total;

    static void descend(int depth) {
        if (depth == 0) throw FAILURE;
        descend(depth - 1);
    }

    static void catching() {
        try { descend(2); } catch (IllegalStateException e) { total++; }
    }

    static void locking() {
        synchronized (MONITOR) { MONITOR.notify(); }
    }

    static void dispatching() {
        for (Shape shape : SHAPES) total += shape.sides();
    }

    static void allocating() {
        sink = new int[2][1][1];
    }

    static void copying() {
        System.arraycopy(ITEMS, 0, ITEMS, 1, 30 + (int) (total & 7));
    }

    static void timing() {
        total += System.nanoTime() % 3 + (long) (total % 2.5);
    }

    static void storing() {
        OLD[1000] = new Line();
        Object[] young = { new long[20] };
        System.arraycopy(young, 0, OLD, 2000, 1);
    }

    static void round() {
        step = 0; Runtime.getRuntime().maxMemory();
        step = 1; catching();
        step = 2; locking();
        step = 3; dispatching();
        step = 4; allocating();
        step = 5; copying();
        step = 6; timing();
        step = 7; storing();
        Runtime.getRuntime().totalMemory();
    }

    public static void main(String[] args) {
        // An inflated monitor takes the slow paths.
        MONITOR.hashCode();
        for (int count = 0; ; count += count <= 40_000 ? 1 : 0) {
            if (count == 40_000) System.out.println("ready");
            // Then each round has clean cards and a new TLAB.
            if (count >= 40_000) System.gc();
            round();
        }
    }
}
