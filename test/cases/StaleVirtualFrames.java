// Virtual threads that park at ever other depths while the heap is collected, so that their chunks keep stale words.
import java.util.*;
import java.util.concurrent.locks.LockSupport;

public class StaleVirtualFrames {
    static class Box { Object numbers = new int[50], names = new ArrayList<>(List.of("x" + System.nanoTime())); }

    static volatile Object sink;

    static void descend(int depth, Random random) {
        Box box = new Box();
        if (depth > 0) descend(depth - 1, random);
        else LockSupport.parkNanos(1_000_000L * random.nextInt(3000));
        sink = box;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 3000; i++) Thread.startVirtualThread(() -> {
            for (Random random = new Random(); ; ) descend(random.nextInt(40), random);
        });
        Thread.sleep(4000);
        System.out.println("ready");
        for (;;) {
            for (int i = 0; i < 2000; i++) sink = new byte[4000];
            Thread.sleep(30);
        }
    }
}
