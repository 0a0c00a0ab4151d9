import java.util.concurrent.*;

// The JDK's executors, in known states. It prints what each says of itself: size, limit, busy workers and queued tasks.
public class Executing {
    static final ThreadPoolExecutor full = new ThreadPoolExecutor(2, 3, 1, TimeUnit.HOURS, new ArrayBlockingQueue<>(4));
    static final ThreadPoolExecutor cached = (ThreadPoolExecutor) Executors.newCachedThreadPool();
    static final ScheduledThreadPoolExecutor timers = new ScheduledThreadPoolExecutor(2);
    static final ThreadPoolExecutor unused = (ThreadPoolExecutor) Executors.newFixedThreadPool(5);
    static final ForkJoinPool forks = new ForkJoinPool(3);
    static final ForkJoinPool rested = new ForkJoinPool(1);

    static void nap() { try { Thread.sleep(600_000); } catch (InterruptedException e) { } }
    static void print(String name, long... figures) { System.out.println(name + " " + java.util.Arrays.toString(figures)); }
    static void print(String name, ThreadPoolExecutor pool, int max) { print(name, pool.getPoolSize(), max, pool.getActiveCount(), pool.getQueue().size()); }
    static void print(String name, ForkJoinPool pool) {
        print(name, pool.getPoolSize(), pool.getParallelism(), pool.getActiveThreadCount(), pool.getQueuedSubmissionCount() + pool.getQueuedTaskCount());
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 7; i++) full.execute(Executing::nap);
        cached.execute(Executing::nap);
        cached.submit(() -> 1).get();
        for (int i = 0; i < 6; i++) timers.schedule(Executing::nap, 1, TimeUnit.HOURS);
        for (int i = 0; i < 8; i++) { forks.execute(Executing::nap); Thread.sleep(50); }
        rested.execute(() -> { });
        Thread.sleep(500);
        print("full", full, full.getMaximumPoolSize());
        print("cached", cached, cached.getMaximumPoolSize());
        print("timers", timers, timers.getCorePoolSize());
        print("unused", unused, unused.getMaximumPoolSize());
        print("forks", forks);
        print("rested", rested);
        System.out.println("ready");
        nap();
    }
}
