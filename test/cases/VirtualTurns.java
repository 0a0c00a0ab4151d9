// Healthy: two virtual threads take turns at a fair lock, at each line of input. Needs JDK 21 or later.
import java.io.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;

public class VirtualTurns {
    static final ReentrantLock LOCK = new ReentrantLock(true);
    static final Semaphore TURNS = new Semaphore(0);

    static void work() {
        for (;;) {
            LOCK.lock();
            try {
                TURNS.acquireUninterruptibly();
            } finally {
                LOCK.unlock();
            }
        }
    }

    static void settle() throws InterruptedException {
        while (TURNS.availablePermits() > 0 || !TURNS.hasQueuedThreads() || !LOCK.hasQueuedThreads()) Thread.sleep(5);
    }

    public static void main(String[] args) throws Exception {
        for (String name : new String[] {"a", "b"}) Thread.ofVirtual().name(name).start(VirtualTurns::work);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        settle();
        for (System.out.println("ready"); input.readLine() != null; System.out.println("done")) {
            // After two turns, each waits where it waited before.
            for (int turn = 0; turn < 2; turn++) {
                TURNS.release();
                settle();
            }
        }
    }
}
