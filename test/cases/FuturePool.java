// Pools with the class names of a library's, and other fields, as a later version might have.
package future.hikari.pool;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;

class HikariPool {
    Object connectionBag = new Object();
    String poolName = "future";
    Config config = new Config();
    AtomicReference<Throwable> lastConnectionFailure = new AtomicReference<>();
}

class Config { int maxPoolSize = 6; }
class Bag { List<Entry> sharedList = new ArrayList<>(); }
class Entry { int state = 1; long lastBorrowed, lastAccessed; Object connection = new Object(); }

/** Today's has the connection in `delegate`. */
class ProxyConnection { Object target; }
class RenamedConnection { Object delegate; }

public class FuturePool {
    static final HikariPool pool = new HikariPool();
    static final List<Object> handles = new ArrayList<>();

    static void lendAll(boolean isRenamed) {
        Bag bag = new Bag();
        pool.connectionBag = bag;
        for (int count = 0; count < pool.config.maxPoolSize; count++) {
            Entry entry = new Entry();
            bag.sharedList.add(entry);
            if (isRenamed) {
                RenamedConnection handle = new RenamedConnection();
                handle.delegate = entry.connection;
                handles.add(handle);
            } else {
                ProxyConnection handle = new ProxyConnection();
                handle.target = entry.connection;
                handles.add(handle);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        if (args.length > 0) lendAll(args[0].equals("renamed"));
        System.out.println("ready");
        Thread.sleep(600_000);
    }
}
