import java.net.*;
import java.util.*;
import java.util.concurrent.*;

/** Known paths and known waste. Each line of input makes it leak, in the way that its argument names. */
public class Holders {
    static class Cart { final byte[] goods = new byte[1000]; }
    static class Session { final Cart cart = new Cart(); String note; }
    static class User { final List<long[]> history = new ArrayList<>(); }
    static class Link { Link next; Object load; }
    static class Mark { }
    static class Doomed {
        final byte[] load = new byte[10_000];
        @Override protected void finalize() throws Exception { Thread.sleep(Long.MAX_VALUE); }
    }

    static final Map<String, Session> sessions = new ConcurrentHashMap<>();
    static final Map<Integer, Session> byNumber = new HashMap<>();
    static final List<User> users = new ArrayList<>();
    static final Map<String, Object> kinds = new TreeMap<>();
    static final ThreadLocal<Object> local = new ThreadLocal<>();
    static final ThreadLocal<List<Object>> scratch = ThreadLocal.withInitial(ArrayList::new);
    static final List<Object> copies = new ArrayList<>(), fewer = new ArrayList<>(), empties = new ArrayList<>(), roomy = new ArrayList<>();
    static final List<Object> queues = new ArrayList<>();
    static final Map<Integer, Integer> airy = new HashMap<>(16, 0.25f);
    static Link chain;
    static Object left, moving, flicker;

    static class Other { static Object right, moved; }

    static String mark(String name) { return new StringBuilder("-kram").reverse().append(name).toString(); }

    static <T extends Collection<Object>> T withMarkAt(int index, String name, T collection) {
        for (int i = 0; i < 100; i++) collection.add(i == index ? mark(name) : "e" + i);
        return collection;
    }

    static void addSessions(int count, boolean isShared) {
        for (int i = 0; i < count; i++) {
            Session session = new Session();
            if (isShared) byNumber.put(sessions.size(), session);
            sessions.put("k" + sessions.size(), session);
        }
    }

    static void addPaths() {
        addSessions(2000, false);
        sessions.get("k17").note = mark("session");
        kinds.put("list", Collections.synchronizedList(withMarkAt(42, "list", new ArrayList<>())));
        kinds.put("linked", withMarkAt(70, "linked", new LinkedList<>()));
        kinds.put("queue", withMarkAt(3, "queue", new LinkedBlockingQueue<>()));
        kinds.put("set", withMarkAt(3, "set", new HashSet<>()));
        kinds.put("array", new Object[][] {null, {null, null, mark("array")}});
        kinds.put("enum", new EnumMap<>(Collections.singletonMap(TimeUnit.DAYS, mark("enum"))));
        kinds.put("identity", new IdentityHashMap<>(Collections.singletonMap(7, mark("identity"))));
        kinds.put("loader", new URLClassLoader(new URL[0]));
        for (int i = 0; i < 5000; i++) {
            Link link = new Link();
            link.load = i == 0 ? new Mark() : null;
            link.next = chain;
            chain = link;
        }
        local.set(mark("local"));
        ThreadLocal<Object> unnamed = new ThreadLocal<>();
        unnamed.set(mark("unnamed"));
        kinds.put("unnamed", unnamed);
        scratch.get();
        left = Other.right = new byte[3_000_000];
    }

    static void addWaste() throws Exception {
        for (int i = 0; i < 5000; i++) (i < 1000 ? fewer : copies).add(new String("twenty-four characters!!".toCharArray()));
        for (int i = 0; i < 300; i++) copies.add(new long[] {1, 2, 3, 4, 5, 6, 7, 8, 9, 10});
        // Equal bytes under two coders, and arrays that differ only at their end.
        copies.add(new String("\u4141\u4141\u4141"));
        copies.add(new String("AAAAAA".toCharArray()));
        for (int i = 0; i < 3; i++) {
            int[] large = new int[200_000];
            large[large.length - 1] = i / 2;
            copies.add(large);
        }
        for (int i = 0; i < 2000; i++) empties.add(new HashSet<>());
        for (int i = 0; i < 50; i++) {
            List<Object> list = new ArrayList<>(1004);
            list.addAll(Arrays.asList(1, 2, 3, 4));
            roomy.add(list);
        }
        for (int i = 0; i < 100; i++) queues.add(new ArrayBlockingQueue<>(1000));
        for (int i = 0; i < 10_000; i++) airy.put(i, i);
        for (int i = 0; i < 21; i++) new Doomed();
    }

    public static void main(String[] args) throws Exception {
        addPaths();
        addWaste();
        for (int i = 0; i < 100; i++) users.add(new User());
        Link link = new Link();
        link.load = new byte[8_000_000];
        moving = link;
        link = null;
        Scanner input = new Scanner(System.in);
        for (int round = 1; ; round++) {
            System.gc();
            System.out.println("ready");
            String way = input.nextLine();
            if (way.equals("history")) for (User user : users) for (int i = 0; i < 20; i++) user.history.add(new long[100]);
            else if (way.equals("local")) for (int i = 0; i < 500; i++) scratch.get().add(new long[100]);
            else if (way.equals("nested")) kinds.put("cache", new ArrayList<>(Collections.singleton(new byte[900_000])));
            else addSessions(way.equals("slow") ? 100 : 3000, way.equals("shared"));
            flicker = new byte[round == 1 ? 50_000 : 10];
            if (moving != null) Other.moved = moving;
            moving = null;
        }
    }
}
