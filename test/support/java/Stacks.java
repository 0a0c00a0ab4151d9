import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/** The steps of the workload that put threads into known states. Also the agent that redefines a class. */
public class Stacks {
    interface Body { void run() throws Exception; }
    static class Gate { }
    static class InVirtual { }
    static class SlowToStart { static { LockSupport.park(); } static void touch() { } }
    static class Redefined {
        static void stay() throws Exception { Thread.sleep(Long.MAX_VALUE); System.out.println("version-A"); }
    }

    static Instrumentation instrumentation;
    static volatile long counter;
    static volatile boolean stop;

    public static void premain(String args, Instrumentation given) { instrumentation = given; }

    static Object step(String name, int n) throws Exception {
        switch (name) {
            case "threads": threads(); break;
            case "deadlock": deadlock(); break;
            case "spin": daemon("spinner", Stacks::spin); break;
            case "many": for (int i = 0; i < n; i++) daemon("pool-" + i, () -> outer(new Gate(), 1)); break;
            case "virtual": virtual(); break;
            case "virtual-waits": virtualWaits(); break;
            case "initialize": for (String each : new String[] { "initializing", "init-waiting" }) { daemon(each, SlowToStart::touch); Thread.sleep(200); } break;
            case "redefine": redefine(); break;
            default: throw new IllegalArgumentException(name);
        }
        Thread.sleep(500);
        return "";
    }

    static Thread daemon(String name, Body body) {
        Thread thread = new Thread(unchecked(body), name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static Runnable unchecked(Body body) {
        return () -> {
            try { body.run(); } catch (Exception e) { throw new IllegalStateException(e); }
        };
    }

    static void outer(Object lock, int mode) throws Exception { middle(lock, mode); counter++; }
    static void middle(Object lock, int mode) throws Exception { synchronized (lock) { inner(lock, mode); } }
    static void inner(Object lock, int mode) throws Exception { rest(lock, mode); }

    /** The tests keep this from being inlined, so that a mode not seen in warm-up deoptimizes none of its callers. */
    static void rest(Object lock, int mode) throws Exception {
        if (mode == 1) for (;;) LockSupport.park();
        if (mode == 2) Thread.sleep(Long.MAX_VALUE);
        if (mode == 3) lock.wait();
    }

    static void warm() throws Exception {
        Gate gate = new Gate();
        for (int i = 0; i < 30_000; i++) outer(gate, 0);
    }

    static void threads() throws Exception {
        for (String kind : new String[] { "interpreted", "compiled" }) {
            Gate held = new Gate();
            daemon(kind + "-parked", () -> outer(new Gate(), 1));
            daemon(kind + "-sleeping", () -> outer(held, 2));
            daemon(kind + "-waiting", () -> outer(new Gate(), 3));
            Thread.sleep(200);
            daemon(kind + "-blocked", () -> outer(held, 0));
            Thread.sleep(100);
            if (kind.equals("interpreted")) warm();
        }
    }

    static void deadlock() {
        Gate a = new Gate(), b = new Gate();
        Lock c = new ReentrantLock(), d = new ReentrantLock();
        CountDownLatch all = new CountDownLatch(4);
        daemon("monitor-a", () -> { synchronized (a) { meet(all); synchronized (b) { counter++; } } });
        daemon("monitor-b", () -> { synchronized (b) { meet(all); synchronized (a) { counter++; } } });
        daemon("lock-c", () -> { c.lock(); meet(all); d.lock(); });
        daemon("lock-d", () -> { d.lock(); meet(all); c.lock(); });
    }

    static void meet(CountDownLatch latch) throws Exception { latch.countDown(); latch.await(); }

    static void spin() { while (!stop) counter = mix(counter); }
    static long mix(long value) { return value * 31 + 7; }

    static void parkHolding(int depth) {
        InVirtual held = new InVirtual();
        if (depth > 0) parkHolding(depth - 1);
        else if (depth == 0) while (!stop) LockSupport.park();
        Workload.sink = held;
    }

    static void virtual() throws Exception {
        startVirtual("virtual-parked", () -> parkHolding(2));
        for (int i = 0; i < 30_000; i++) parkHolding(-1);
        startVirtual("virtual-deep", () -> parkHolding(300));
        startVirtual("virtual-locking", () -> outer(new Gate(), 1));
        startVirtual("virtual-mounted", () -> { Thread.sleep(20); spin(); });
    }

    /** By reflection, since the workload is compiled for Java 8. */
    /** One monitor that waiters have released and an owner has not, and a deadlock on locking again after a notify. */
    static void virtualWaits() throws Exception {
        Object shared = new Gate(), other = new Object(), first = new Object(), second = new Object();
        for (int i = 0; i < 2000; i++) startVirtual("waiter", () -> { synchronized (shared) { shared.wait(); } });
        startVirtual("relocking", () -> { synchronized (first) { synchronized (second) { second.wait(); } } });
        Thread.sleep(500);
        startVirtual("owner", () -> { synchronized (shared) { synchronized (other) { other.wait(); } } });
        startVirtual("notifying", () -> { synchronized (second) { second.notify(); synchronized (first) { counter++; } } });
        Thread.sleep(300);
        daemon("victim", () -> { synchronized (shared) { counter++; } });
    }

    static void startVirtual(String name, Body body) throws Exception {
        Class<?> type = Class.forName("java.lang.Thread$Builder");
        Object builder = type.getMethod("name", String.class).invoke(Thread.class.getMethod("ofVirtual").invoke(null), name);
        Workload.keep.add(type.getMethod("start", Runnable.class).invoke(builder, unchecked(body)));
    }

    static void redefine() throws Exception {
        daemon("obsolete", Redefined::stay);
        Thread.sleep(200);
        String original = new String(ClassFiles.read(Redefined.class), "ISO-8859-1");
        byte[] changed = original.replace("version-A", "version-B").getBytes("ISO-8859-1");
        instrumentation.redefineClasses(new ClassDefinition(Redefined.class, changed));
    }
}
