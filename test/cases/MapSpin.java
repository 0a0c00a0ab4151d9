// Flags: -Xmx128m --add-opens java.base/java.util=ALL-UNNAMED. Answer: "scanner-1" spins for ever in HashMap.getNode, under MapSpin.scan, because a bucket of MapSpin.seen is a cycle. (A race makes that; here reflection does, so that it is sure.)
import java.lang.reflect.Field;
import java.util.*;
import java.util.concurrent.*;

public class MapSpin {
  static final Map<Integer, String> seen = new HashMap<>();
  static boolean scan(int row) { return seen.containsKey(row); }

  public static void main(String[] a) throws Exception {
    for (int k : new int[] {1, 17, 2, 3}) seen.put(k, "row " + k);
    Field table = HashMap.class.getDeclaredField("table");
    table.setAccessible(true);
    Object head = ((Object[]) table.get(seen))[1];
    Field next = head.getClass().getDeclaredField("next");
    next.setAccessible(true);
    next.set(next.get(head), head);
    int[] n = {0};
    ExecutorService pool = Executors.newFixedThreadPool(8, r -> new Thread(r, "scanner-" + ++n[0]));
    pool.submit(() -> scan(33));
    for (int i = 0; i < 20; i++) pool.submit(() -> scan(2));
    Thread.sleep(1000);
    System.out.println("ready");
    Thread.sleep(60_000);
    System.exit(0);
  }
}
