// Waits that jstack explains badly or not at all. Each thread's name says its part.
import java.util.concurrent.locks.*;

public class LockKnots {
    interface Step { void run() throws Exception; }

    static final ReentrantReadWriteLock SHARED = new ReentrantReadWriteLock();
    static final Lock LOST = new ReentrantLock();
    static Thread patient;

    static Thread start(String name, Step step) throws Exception {
        Thread thread = new Thread(() -> { try { step.run(); } catch (Exception e) { throw new Error(e); } }, name);
        thread.start();
        while (thread.getState() == Thread.State.RUNNABLE) Thread.sleep(5);
        return thread;
    }

    static void idle() { while (true) LockSupport.park(); }

    static void signalAndBlock() throws Exception {
        Lock lock = new ReentrantLock();
        Condition condition = lock.newCondition();
        Object monitor = new Object();
        start("signalled", () -> { synchronized (monitor) { lock.lock(); condition.await(); } });
        start("signaller", () -> { lock.lock(); condition.signal(); synchronized (monitor) { idle(); } });
    }

    public static void main(String[] args) throws Exception {
        start("first-reader", () -> { SHARED.readLock().lock(); idle(); });
        Object gate = new Object();
        synchronized (gate) {
            start("second-reader", () -> { SHARED.readLock().lock(); synchronized (gate) { idle(); } });
            start("hasty-writer", () -> SHARED.writeLock().tryLock(1, java.util.concurrent.TimeUnit.DAYS));
            start("early-reader", () -> SHARED.readLock().lock());
            start("writer", () -> SHARED.writeLock().lock());
            start("quitter", LOST::lock).join();
            start("heir", LOST::lock);
            Thread main = Thread.currentThread();
            start("patient", () -> main.join(1_000_000_000));
            signalAndBlock();
            System.out.println("ready");
            // It queues behind the writer, who waits for the second reader, who waits for the gate.
            SHARED.readLock().lock();
        }
    }
}
