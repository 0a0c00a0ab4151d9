// Flags: -Xmx128m -Xss256k. Answer: each ThreadLeak.bulk makes a pool of 3 and never shuts it down: 300 pools, 900 idle threads.
import java.util.*;
import java.util.concurrent.*;

public class ThreadLeak {
  static int bulk(int n) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(3);
    List<Callable<Integer>> parts = Arrays.asList(() -> n, () -> n + 1, () -> n + 2);
    int sum = 0;
    for (Future<Integer> f : pool.invokeAll(parts)) sum += f.get();
    return sum;
  }

  public static void main(String[] a) throws Exception {
    for (int i = 0; i < 300; i++) bulk(i);
    System.out.println("ready");
    Thread.sleep(600_000);
    System.exit(0);
  }
}
