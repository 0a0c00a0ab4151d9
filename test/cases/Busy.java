// A JVM that never rests. It holds exactly 10,000 Anchor objects, and each of its threads starts in Busy.loop.
import java.lang.ref.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;

public class Busy {
    static class Anchor { Object load; }
    interface Step { void run(Random random) throws Exception; }

    static final Anchor[] ANCHORS = new Anchor[10_000];
    static final Map<Integer, Object> CACHE = new ConcurrentHashMap<>();
    static final Object MONITOR = new Object();
    static final Lock LOCK = new ReentrantLock();
    static volatile Object sink;
    static volatile long total;

    static void loop(Step step) {
        try {
            for (Random random = new Random(); ; ) step.run(random);
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    static void allocate(Random random) throws Exception {
        int dice = random.nextInt(20_000);
        Object made = dice == 0 ? new byte[random.nextInt(1_500_000)]
            : dice < 10 ? new Object[random.nextInt(20_000)]
            : dice < 500 ? new WeakReference<>(new int[9])
            : dice < 600 ? ("name" + dice).intern()
            : dice < 10_000 ? new StringBuilder().append(dice).append('x').toString()
            : new ArrayList<>(Arrays.asList(dice, random.nextLong()));
        if (dice >= 10 && dice % 16 == 0) ANCHORS[random.nextInt(ANCHORS.length)].load = made;
        else if (dice >= 10 && dice % 16 == 1) CACHE.put(dice, made);
        else sink = made;
        if (dice == 20) Thread.sleep(1);
    }

    static void contend(Random random) {
        synchronized (MONITOR) { for (int i = random.nextInt(50); i > 0; i--) total++; }
    }

    static void lock(Random random) {
        LOCK.lock();
        try { total += descend(random.nextInt(40)); } catch (IllegalStateException e) { sink = e; } finally { LOCK.unlock(); }
    }

    static int descend(int depth) {
        if (depth == 0 && total % 64 == 0) throw new IllegalStateException();
        return depth == 0 ? 1 : descend(depth - 1) + 1;
    }

    static void defineClass(Random random) throws Exception {
        ClassLoader loader = new ClassLoader() {};
        ((Runnable) Proxy.newProxyInstance(loader, new Class<?>[] { Runnable.class }, (proxy, method, args) -> null)).run();
        Thread.sleep(20);
    }

    static void inVirtualThread(Random random) throws Exception {
        for (int i = 0; i < 20; i++) allocate(random);
        nap(random.nextInt(30));
    }

    static void nap(int depth) {
        if (depth > 0) nap(depth - 1);
        else if (total % 2 == 0) LockSupport.parkNanos(20_000);
        else Thread.yield();
        total++;
    }

    static void start(String name, int count, Step step) {
        for (int i = 0; i < count; i++) new Thread(() -> loop(step), "busy-" + name).start();
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < ANCHORS.length; i++) ANCHORS[i] = new Anchor();
        start("allocate", 2, Busy::allocate);
        start("contend", 2, Busy::contend);
        start("lock", 2, Busy::lock);
        start("define", 1, Busy::defineClass);
        // By reflection, since this is compiled for Java 8.
        for (Method method : Thread.class.getMethods()) {
            if (!method.getName().equals("startVirtualThread")) continue;
            for (int i = 0; i < 50; i++) method.invoke(null, (Runnable) () -> loop(Busy::inVirtualThread));
        }
        Thread.sleep(1000);
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
