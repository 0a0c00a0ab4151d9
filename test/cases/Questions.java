// Known answers for expressions and for searches.
import java.nio.charset.StandardCharsets;
import java.math.BigDecimal;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;

public class Questions {
    interface Priced { }
    static class User { String name; User(String name) { this.name = name; } }
    static class Order implements Priced { long id; User user; Figures figures; }
    static class Figures { AtomicLong hits; AtomicBoolean isOn; BigDecimal amount; Date date; UUID key; TimeUnit unit; Map<String, String> tags; }
    static class Rush extends Order { int hours = 2; }

    static final List<Order> orders = new ArrayList<>();
    static Object latin, wide, builder, emptied, chars, bytes, large, bigEndian;

    /** Made at run time, so that no constant has it. */
    static String mark(String rest) { return new StringBuilder("eldeen").reverse().append(rest).toString(); }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 30; i++) {
            Order order = i < 5 ? new Rush() : new Order();
            order.id = i == 7 ? 9007199254740993L : i == 8 ? 9007199254740992L : i;
            order.user = i % 10 == 9 ? null : new User(i % 3 == 0 ? "ann" : "process.exit(9)");
            Figures figures = order.figures = new Figures();
            figures.hits = new AtomicLong(i);
            figures.isOn = new AtomicBoolean(i == 4);
            figures.amount = new BigDecimal(i + ".50");
            figures.date = new Date(1000L * i);
            figures.key = new UUID(0, i % 28);
            figures.unit = i == 2 ? TimeUnit.DAYS : TimeUnit.HOURS;
            figures.tags = new ConcurrentHashMap<>(i == 3 ? Collections.singletonMap("k", "v") : Collections.emptyMap());
            orders.add(order);
        }
        latin = mark("-\u00e9");
        wide = mark("-\u65e5\u672c");
        builder = new StringBuilder(mark("-builder"));
        StringBuilder once = new StringBuilder(mark("-emptied"));
        once.setLength(0);
        emptied = once;
        chars = mark("-chars").toCharArray();
        bytes = mark("-\u00fc").getBytes(StandardCharsets.UTF_8);
        bigEndian = mark("-big").getBytes(StandardCharsets.UTF_16BE);
        byte[] many = new byte[3_000_000];
        System.arraycopy(mark("-large").getBytes(StandardCharsets.UTF_8), 0, many, 2_999_000, 12);
        large = many;
        System.gc();
        new Order().id = 99;
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
