// "holder" waits for a task with a monitor held, and "waiter" waits for that monitor. They start at the first line of input.
// Each further line completes the task, and they then wait in the same places again.
import java.io.*;
import java.util.concurrent.*;

public class BriefWaits {
    static final Object LOCK = new Object();
    static final Phaser TURN = new Phaser(2);
    static volatile FutureTask<Object> task;
    static volatile Object sink;

    static void hold() {
        for (;; TURN.arriveAndAwaitAdvance()) {
            synchronized (LOCK) {
                task = new FutureTask<>(Object::new);
                TURN.arriveAndAwaitAdvance();
                try {
                    task.get();
                } catch (InterruptedException | ExecutionException e) {
                    throw new AssertionError(e);
                }
            }
        }
    }

    static void enter() {
        for (;; TURN.arriveAndAwaitAdvance()) {
            TURN.arriveAndAwaitAdvance();
            synchronized (LOCK) {
                sink = new Object();
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Thread holder = new Thread(BriefWaits::hold, "holder"), waiter = new Thread(BriefWaits::enter, "waiter");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (System.out.println("ready"); input.readLine() != null; System.out.println("done")) {
            FutureTask<Object> last = task;
            if (last != null) last.run();
            else {
                holder.start();
                waiter.start();
            }
            while (task == last || waiter.getState() != Thread.State.BLOCKED) Thread.sleep(5);
        }
    }
}
