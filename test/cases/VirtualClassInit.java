import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** A virtual thread waits for a class that another thread is initializing. */
public class VirtualClassInit {
    static final CountDownLatch begun = new CountDownLatch(1);

    static class Slow {
        static { begun.countDown(); while (begun != null) LockSupport.park(); }
        static void touch() { }
    }

    public static void main(String[] args) throws Exception {
        Thread.ofPlatform().start(() -> Slow.touch());
        begun.await();
        Thread.ofVirtual().name("waiter").start(() -> Slow.touch());
        Thread.sleep(500);
        System.out.println("ready");
    }
}
