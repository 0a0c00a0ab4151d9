import java.io.InputStream;
import java.net.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.*;
import java.util.regex.Pattern;

// Waits without an owned lock, and uses of the CPU, by name. Some are faults, and some only look like one.
public class Waits {
    static final ExecutorService pool = Executors.newFixedThreadPool(4);
    static final ExecutorService other = Executors.newFixedThreadPool(1);
    static final Semaphore permits = new Semaphore(2);
    static final BlockingQueue<String> inbox = new LinkedBlockingQueue<>();
    static final CountDownLatch started = new CountDownLatch(4);
    static final Pattern EMAIL = Pattern.compile("^(.*a){30}$");
    static final List<Object> kept = new ArrayList<>();
    static ServerSocket silent;
    static volatile long spins;

    static class Tracer { final ThreadLocal<byte[]> spans = new ThreadLocal<>(); }
    interface Job { void run() throws Exception; }

    static Runnable quietly(Job job) {
        return () -> { try { job.run(); } catch (Exception e) { throw new RuntimeException(e); } };
    }
    static void start(String name, int count, Job job) {
        for (int i = 1; i <= count; i++) new Thread(quietly(job), name + "-" + i).start();
    }
    static void onEachWorker(Job job) {
        for (int i = 0; i < 4; i++) pool.execute(quietly(() -> { started.countDown(); started.await(); job.run(); }));
    }

    static void fetch() throws Exception {
        try (Socket socket = new Socket(silent.getInetAddress(), silent.getLocalPort())) {
            socket.setSoTimeout(300_000);
            socket.getInputStream().read();
        }
    }
    static void limited() throws Exception { permits.acquire(); try { fetch(); } finally { permits.release(); } }
    static void brief() throws Exception { permits.acquire(); try { Thread.sleep(100); } finally { permits.release(); } }
    static void fanOut() throws Exception {
        CountDownLatch done = new CountDownLatch(1);
        pool.execute(done::countDown);
        done.await();
    }
    static void spin() { while (true) spins++; }
    static void compute() { for (long end = System.nanoTime() + 20_000_000; System.nanoTime() < end; ) spins++; }
    static boolean validate(String text) { return EMAIL.matcher(text).matches(); }
    static int checksum(int seed) { for (int i = 0; i < 16; i++) seed = seed * 31 + (seed >>> 7) + i; return seed; }
    static void open() throws Exception { kept.add(new java.io.FileInputStream("/proc/self/status")); }

    public static void main(String[] args) throws Exception {
        silent = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
        switch (args[0]) {
            case "backend": start("request", 12, Waits::fetch); break;
            case "permits": start("request", 14, Waits::limited); break;
            case "latch": onEachWorker(Waits::fanOut); break;
            case "stages": onEachWorker(() -> CompletableFuture.supplyAsync(() -> 1, pool).thenApply(n -> n + 1).get()); break;
            case "timed": onEachWorker(() -> pool.submit(() -> 1).get(1, TimeUnit.HOURS)); break;
            case "two-pools": onEachWorker(() -> other.submit(() -> pool.submit(() -> 1).get()).get()); break;
            case "running":
                CompletableFuture<Void> reply = CompletableFuture.runAsync(quietly(Waits::fetch), other);
                start("request", 12, reply::join);
                break;
            case "spin": start("spinner", 1, Waits::spin); break;
            case "regex": pool.execute(() -> validate(String.join("", Collections.nCopies(60, "a")) + "!")); break;
            case "moving": for (int i = 0; i < 5000; i++) pool.execute(quietly(() -> Thread.sleep(100))); break;
            case "computing": for (int i = 0; i < 5000; i++) pool.execute(Waits::compute); break;
            case "throttled": start("request", 200, () -> { while (true) brief(); }); break;
            case "consumers": start("consumer", 20, inbox::take); break;
            case "clients":
                for (int i = 0; i < 20; i++) {
                    kept.add(new Socket(silent.getInetAddress(), silent.getLocalPort()));
                    InputStream in = silent.accept().getInputStream();
                    start("session", 1, in::read);
                }
                break;
            case "any": onEachWorker(() -> pool.invokeAny(Collections.singleton(() -> 1))); break;
            case "lost-permits": start("request", 14, () -> { permits.acquire(); if (spins > 0) permits.release(); }); break;
            case "permit-consumers": start("consumer", 14, () -> { while (true) permits.acquire(); }); break;
            case "stream": start("batch", 1, () -> java.util.stream.IntStream.range(0, 10_000).parallel().forEach(n -> compute())); break;
            case "try-lock":
                Lock lock = new ReentrantLock();
                start("request", 1, () -> { lock.lock(); other.submit(() -> lock.tryLock(1, TimeUnit.HOURS)).get(); });
                break;
            case "timer":
                ScheduledExecutorService timers = Executors.newScheduledThreadPool(1);
                other.execute(() -> {
                    CompletableFuture<Integer> answer = CompletableFuture.supplyAsync(() -> 1, other);
                    timers.schedule(() -> answer.complete(0), 1, TimeUnit.HOURS);
                    answer.join();
                });
                break;
            case "thrash":
                for (int i = 0; i < 500_000; i++) kept.add(new int[1]);
                start("allocator", 1, () -> { while (true) System.gc(); });
                break;
            case "compile": for (int i = 0; i < 100_000; i++) spins = checksum(i); break;
            case "threads":
                try { new Thread(null, () -> { }, "huge", 1L << 50).start(); } catch (OutOfMemoryError e) { kept.add(e); }
                break;
            case "thread-local":
                kept.add(new Tracer());
                ((Tracer) kept.get(0)).spans.set(new byte[40 << 20]);
                break;
            case "thread-locals":
                Tracer tracer = new Tracer();
                kept.add(tracer);
                start("worker", 20, () -> { tracer.spans.set(new byte[2 << 20]); inbox.take(); });
                break;
            case "borrowed-map":
                Thread owner = new Thread(quietly(() -> {
                    new Tracer().spans.set(new byte[40 << 20]);
                    java.lang.reflect.Field map = Thread.class.getDeclaredField("threadLocals");
                    map.setAccessible(true);
                    kept.add(map.get(Thread.currentThread()));
                }));
                owner.start();
                owner.join();
                break;
            case "files": case "none": break;
            default: throw new IllegalArgumentException(args[0]);
        }
        Thread.sleep(500);
        for (System.out.println("ready"); System.in.read() >= 0; System.out.println("ready"))
            for (int i = 0; i < 600; i++) open();
    }
}
