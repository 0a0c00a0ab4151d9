// One thread that owns as many java.util.concurrent locks as the argument says.
import java.util.concurrent.locks.ReentrantLock;

public class ManyLocks {
    static ReentrantLock[] locks;

    public static void main(String[] args) throws Exception {
        locks = new ReentrantLock[Integer.parseInt(args[0])];
        for (int i = 0; i < locks.length; i++) (locks[i] = new ReentrantLock()).lock();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
