import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;

/** A toy web shop with more than one thing wrong. Each line of standard input is a number of visits to serve. */
public class Shop {
    enum Status { BROWSING, PAID }
    record Price(long cents) { }
    record Visit(int id, CountDownLatch served) { }
    record Receipt(int visit) { }

    static class Product {
        final String name;
        volatile Price price = new Price(999);

        Product(String name) { this.name = name; }
    }

    static class Session {
        final int id;
        Status status = Status.BROWSING;
        Product product;
        long created, lastSeen, bytesSent, cartCents, discountCents, taxCents, shippingCents, loyaltyPoints;

        Session(int id) { this.id = id; }
    }

    static final Product[] catalog = new Product[20_000];
    static final Map<String, Integer> limits = new ConcurrentHashMap<>(Map.of("cart", 50, "search", 200, "login", 5));
    /** The leak: a session is added for each visit, and nothing removes it. */
    static final List<Session> sessions = new ArrayList<>();
    static final BlockingQueue<Visit> visits = new ArrayBlockingQueue<>(64);
    /** Pictures outside the heap, which nothing evicts. */
    static final List<ByteBuffer> thumbnails = new ArrayList<>();
    static final Object ledger = new Object(), stock = new Object();
    static volatile long checksum;
    static volatile Receipt lastReceipt;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < catalog.length; i++) catalog[i] = new Product("product-" + i);
        for (int i = 1; i <= 3; i++) start("checkout-" + i, Shop::checkout);
        start("indexer", Shop::index);
        System.loadLibrary("shop");
        start("payments", Shop::awaitPayment);
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        int next = 0;
        for (String line; (line = in.readLine()) != null; ) {
            int count = Integer.parseInt(line);
            CountDownLatch served = new CountDownLatch(count);
            for (int i = 0; i < count; i++) visits.put(new Visit(next++, served));
            served.await();
            for (int i = 0; i < count / 100; i++) thumbnails.add(ByteBuffer.allocateDirect(128 << 10));
            if (next > 10_000) closeTheBooks();
            // The first collection grows the old generation, and the second empties the young one into it.
            System.gc();
            System.gc();
            // New prices in old products are what dirties the cards.
            for (int i = 0; i < catalog.length; i += 1 + i * 40 / next) catalog[i].price = new Price(next + i);
            System.out.println("served " + next);
        }
    }

    static void checkout() throws InterruptedException {
        for (;;) {
            Visit visit = visits.take();
            Session session = new Session(visit.id());
            session.product = catalog[visit.id() % catalog.length];
            session.cartCents = session.product.price.cents();
            if (visit.id() % 3 == 0) session.status = Status.PAID;
            if (visit.id() > 10_000) lastReceipt = new Receipt(visit.id());
            synchronized (sessions) { sessions.add(session); }
            visit.served().countDown();
        }
    }

    /** Two jobs take the same two locks in opposite orders. */
    static void closeTheBooks() throws InterruptedException {
        CountDownLatch begun = new CountDownLatch(2);
        start("auditor", () -> audit(begun));
        start("restocker", () -> restock(begun));
        begun.await();
    }

    static void audit(CountDownLatch begun) throws InterruptedException {
        synchronized (ledger) {
            begun.countDown();
            begun.await();
            synchronized (stock) { checksum++; }
        }
    }

    static void restock(CountDownLatch begun) throws InterruptedException {
        synchronized (stock) {
            begun.countDown();
            begun.await();
            synchronized (ledger) { checksum++; }
        }
    }

    static native void awaitPayment();

    static void index() {
        for (;;) for (Product product : catalog) checksum += product.name.hashCode();
    }

    interface Work { void run() throws InterruptedException; }

    static void start(String name, Work work) {
        Thread.ofPlatform().name(name).daemon().start(() -> {
            try { work.run(); } catch (InterruptedException e) { Thread.currentThread().interrupt(); }
        });
    }
}
