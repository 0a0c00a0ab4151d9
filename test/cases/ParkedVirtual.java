// 200 virtual threads and 4 platform threads rest with objects that only their frames hold: in a local, as an operand, and
// as a monitor. Each line of input is a step: "collect" runs a collection, during which the virtual threads wake one by one
// and park again in new chunks, and "renew" replaces all the threads and their objects. Needs JDK 21 or later.
import java.io.*;
import java.util.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

public class ParkedVirtual {
    static final class InLocal { InLocal next; }
    static final class OnOperands {}
    static final class Locked {}
    static final class Dropped {}

    static final int VIRTUAL = 200, PLATFORM = 4, NODES = 50;
    /** Before 24 a virtual thread that has a monitor cannot leave its carrier. */
    static final boolean MAY_LOCK = Runtime.version().feature() >= 24;
    static final List<Thread> THREADS = new ArrayList<>();
    static final AtomicInteger RESTING = new AtomicInteger();
    static volatile boolean mustEnd;
    static volatile Object sink;
    /** It makes marking last long enough for threads to wake meanwhile. */
    static LinkedList<Object> ballast = new LinkedList<>(Collections.nCopies(300_000, ""));

    static long rest(int depth, Object argument) {
        argument = null;
        if (depth > 0) return rest(depth - 1, null) + 1;
        while (!mustEnd) {
            RESTING.incrementAndGet();
            LockSupport.park();
            RESTING.decrementAndGet();
        }
        return 0;
    }

    static void use(double before, Object operand, long after) {
        sink = operand;
    }

    static void hold() {
        InLocal head = null;
        for (int i = 0; i < NODES; i++) {
            InLocal node = new InLocal();
            node.next = head;
            head = node;
            // Pages that are mostly garbage are the ones that get moved.
            sink = new byte[400];
        }
        use(0.5, new OnOperands(), rest(12, new Dropped()));
        sink = head;
    }

    static void holdLocked() {
        synchronized (new Locked()) {
            hold();
        }
    }

    static void settle() throws InterruptedException {
        while (RESTING.get() < THREADS.size() || THREADS.stream().anyMatch(each -> each.getState() != Thread.State.WAITING))
            Thread.sleep(2);
        sink = null;
    }

    static void renew() throws InterruptedException {
        mustEnd = true;
        for (Thread thread : THREADS) {
            LockSupport.unpark(thread);
            thread.join();
        }
        THREADS.clear();
        mustEnd = false;
        for (int i = 0; i < VIRTUAL; i++) THREADS.add(Thread.startVirtualThread(MAY_LOCK ? ParkedVirtual::holdLocked : ParkedVirtual::hold));
        for (int i = 0; i < PLATFORM; i++) THREADS.add(Thread.ofPlatform().name("platform-" + i).start(ParkedVirtual::holdLocked));
        settle();
    }

    static void collect() throws InterruptedException {
        Thread collector = Thread.ofPlatform().start(System::gc);
        for (Thread thread : THREADS.subList(0, VIRTUAL)) {
            if (!collector.isAlive()) break;
            LockSupport.unpark(thread);
            LockSupport.parkNanos(100_000);
        }
        collector.join();
        settle();
    }

    public static void main(String[] args) throws Exception {
        renew();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String step; (step = input.readLine()) != null; System.out.println("done")) {
            if (step.equals("renew")) renew();
            if (step.equals("collect")) collect();
        }
    }
}
