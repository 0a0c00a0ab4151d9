// A pool with the class name of a library's, and other fields, as a later version might have.
package future.hikari.pool;

class HikariPool { Object connectionBag = new Object(); }

public class FuturePool {
    static final HikariPool pool = new HikariPool();

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        Thread.sleep(600_000);
    }
}
