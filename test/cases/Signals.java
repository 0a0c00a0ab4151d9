import java.util.Scanner;
import java.util.concurrent.atomic.AtomicLong;

// Threads that live on signals, and check their own results. Run it with -XX:TieredStopAtLevel=1, since C2 replaces a null
// check that often fails. Each line of input is answered with how many rounds each kind has made, and how many went wrong.
public class Signals {
    static class Box {
        int value = 1;
    }

    static final Box[] BOXES = {new Box(), null, new Box(), new Box()};
    static final AtomicLong wrong = new AtomicLong();
    static final AtomicLong[] rounds = {new AtomicLong(), new AtomicLong(), new AtomicLong(), new AtomicLong()};

    interface Round {
        boolean isRight() throws Exception;
    }

    /** Sends a signal to its own thread this many times, and says how often the handler ran. */
    static native int signalSelf(int times);

    /** HotSpot finds a null by the SIGSEGV of its use. */
    static boolean nullChecks() {
        int sum = 0;
        for (int i = 0; i < 400; i++) {
            try {
                sum += BOXES[i % 4].value;
            } catch (NullPointerException expected) {
                sum += 1000;
            }
        }
        return sum == 100_300;
    }

    /** Compiled code learns of a safepoint by the SIGSEGV of its poll. */
    static boolean safepoints() throws Exception {
        Thread.sleep(5);
        return Thread.getAllStackTraces().containsKey(Thread.currentThread());
    }

    static boolean newThread() throws Exception {
        int[] result = {0};
        Thread thread = new Thread(() -> result[0] = 7, "brief");
        thread.start();
        thread.join();
        return result[0] == 7;
    }

    static void repeat(int kind, Round round) {
        new Thread(() -> {
            for (; ; rounds[kind].incrementAndGet()) {
                try {
                    if (!round.isRight()) wrong.incrementAndGet();
                } catch (Exception unexpected) {
                    wrong.incrementAndGet();
                }
            }
        }).start();
    }

    public static void main(String[] args) {
        System.loadLibrary("Signals");
        repeat(0, Signals::nullChecks);
        repeat(1, Signals::safepoints);
        repeat(2, Signals::newThread);
        repeat(3, () -> signalSelf(1000) == 1000);
        System.out.println("ready");
        for (Scanner input = new Scanner(System.in); input.hasNextLine(); input.nextLine())
            System.out.println("{\"rounds\":" + java.util.Arrays.toString(rounds) + ",\"wrong\":" + wrong + "}\ndone");
    }
}
