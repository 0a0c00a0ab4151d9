import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

// One thing that goes wrong in production, by name. Each line of standard input makes a leak leak again.
public class Ailments {
    static class Order { final byte[] lines = new byte[400]; Order next; }
    static class Registry { final Map<String, Order> byCustomer = new HashMap<>(); }
    static class Quote { }
    static class Ticker { Quote last; }
    static class Slow {
        @Override protected void finalize() { while (true) LockSupport.park(); }
    }

    static final Map<String, Registry> registries = new HashMap<>();
    static final List<Ticker> tickers = new ArrayList<>();
    static final Object gate = new Object();
    static Order backlog;
    static Object kept;
    static volatile long spins;

    static void leak(int count) {
        Map<String, Order> orders = registries.computeIfAbsent("secret-tenant", key -> new Registry()).byCustomer;
        for (int i = 0; i < count; i++) orders.put("secret-customer-" + orders.size(), new Order());
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(null, work, name, 1 << 17);
        thread.start();
        return thread;
    }

    static void idle() { while (true) LockSupport.park(); }

    static void serve() { synchronized (gate) { while (true) spins++; } }

    static void nap() {
        synchronized (gate) {
            try { Thread.sleep(3_600_000); } catch (InterruptedException e) { return; }
        }
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "leak": leak(50_000); break;
            case "exhaust": leak(Integer.MAX_VALUE); break;
            case "chain":
                for (int i = 0; i < 50_000; i++) { Order order = new Order(); order.next = backlog; backlog = order; }
                break;
            case "threads":
                for (int i = 0; i < 520; i++) start("pool-" + i + "-thread-1", Ailments::idle);
                break;
            case "crowd":
                List<Thread> crowd = new ArrayList<>();
                for (int i = 0; i < 31; i++) crowd.add(start("<img src=x onerror=alert(1)>'\u001b[31m-" + i, Ailments::serve));
                while (crowd.stream().filter(each -> each.getState() == Thread.State.BLOCKED).count() < 30) Thread.sleep(10);
                break;
            case "finalizers":
                for (int i = 0; i < 20_000; i++) new Slow();
                System.gc();
                Thread.sleep(1000);
                break;
            case "cards":
                for (int i = 0; i < 600_000; i++) tickers.add(new Ticker());
                System.gc();
                for (Ticker ticker : tickers) ticker.last = new Quote();
                break;
            case "proxies":
                List<Object> proxies = new ArrayList<>(30_000);
                kept = proxies;
                try {
                    while (proxies.size() < 30_000) proxies.add(Proxy.newProxyInstance(new ClassLoader() { }, new Class<?>[] {Runnable.class}, (a, b, c) -> null));
                } catch (OutOfMemoryError full) {
                    for (int i = 0; i < 300; i++) proxies.remove(proxies.size() - 1);
                }
                break;
            case "turns":
                for (int i = 0; i < 2; i++) start("taker-" + i, Ailments::nap);
                Thread.sleep(500);
                break;
            case "collections":
                leak(50_000);
                for (long end = System.nanoTime() + 8_000_000_000L; System.nanoTime() < end; ) System.gc();
                registries.clear();
                break;
            default:
        }
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (System.out.println("ready"); in.readLine() != null; System.out.println("ready")) leak(30_000);
    }
}
