import java.io.*;
import java.lang.reflect.*;
import java.math.*;
import java.net.*;
import java.nio.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.Paths;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.regex.Pattern;

/** Values with random contents, from the seed given. Each is followed in its list by what Java makes of it. */
public class Values {
    static final List<Object> texts = new ArrayList<>(), collections = new ArrayList<>(), traces = new ArrayList<>();
    static final List<Object> keys = new ArrayList<>(), held = new ArrayList<>();
    static Object endless, unlisted;
    static Random random;

    static class Later implements Delayed {
        final int due = random.nextInt(1000);
        public long getDelay(TimeUnit unit) { return 1; }
        public int compareTo(Delayed other) { return due - ((Later) other).due; }
    }

    static String word() {
        StringBuilder word = new StringBuilder();
        for (int i = random.nextInt(8); i >= 0; i--) word.append("abcxyz019\u00e9\u65e5".charAt(random.nextInt(11)));
        keys.add(word.toString());
        return (String) keys.get(keys.size() - 1);
    }

    static String ascii() { return Long.toString(random.nextLong() >>> 30, 36); }

    /** Of any number of bits. */
    static long number() { return random.nextLong() >> random.nextInt(64); }

    static int nanos() { int unit = (int) Math.pow(1000, random.nextInt(4)); return random.nextInt(1_000_000_000) / unit * unit; }

    static void text(Object value, Object expected) { texts.add(value); texts.add(expected.toString()); }

    static void texts(Object... values) { for (Object value : values) text(value, value); }

    /** A method that only later JDKs have, or null. */
    static Object call(Class<?> type, Object self, String name, Class<?> parameter, Object argument) throws Exception {
        try {
            return parameter == null ? type.getMethod(name).invoke(self) : type.getMethod(name, parameter).invoke(self, argument);
        } catch (NoSuchMethodException e) {
            return null;
        }
    }

    static void addNumbers() {
        BigInteger big = new BigInteger(random.nextInt(300), random).multiply(BigInteger.valueOf(random.nextInt(3) - 1));
        LongAdder adder = new LongAdder();
        java.util.stream.LongStream.range(0, 20_000).parallel().forEach(adder::add);
        texts(new java.nio.file.NoSuchFileException(word()), new java.nio.file.FileSystemException(word(), word(), word()),
            Arrays.asList(1.0, 1e10, 0.5f, 7));
        texts(big, new BigDecimal(big, random.nextInt(140) - 20), BigDecimal.valueOf(number(), random.nextInt(40) - 10), adder,
            new UUID(number(), number()), new AtomicLong(number()), new AtomicInteger((int) number()), new AtomicBoolean(random.nextBoolean()),
            new AtomicReference<>(random.nextBoolean() ? word() : null), new AtomicLongArray(random.longs(3).toArray()),
            new AtomicIntegerArray(random.ints(random.nextInt(4)).toArray()), Optional.of(word()), Optional.empty(), Optional.of(Optional.of(7)),
            OptionalInt.of((int) number()), OptionalLong.of(number()), OptionalLong.empty(), OptionalDouble.of((int) number() / 8.0));
    }

    static void addTimes() {
        LocalDate date = LocalDate.ofEpochDay(number() % 365_000_000_000L);
        LocalTime time = LocalTime.of(random.nextInt(24), random.nextInt(60), random.nextInt(2) * random.nextInt(60), nanos());
        ZoneOffset offset = ZoneOffset.ofTotalSeconds(900 * (random.nextInt(97) - 48));
        ZoneId zone = ZoneId.of(new String[] {"Europe/Paris", "Asia/Kathmandu", "UTC", "Z"}[random.nextInt(4)]);
        texts(date, time, date.atTime(time), offset, zone, date.atTime(time).atOffset(offset), time.atOffset(offset), date.atTime(time).atZone(zone),
            Instant.ofEpochSecond(number() % 31_000_000_000_000_000L, nanos()), Duration.ofSeconds(number() | 1, nanos()).abs(),
            Duration.ofSeconds(-60L * random.nextInt(500) - 7, nanos()), Duration.ZERO, Period.of(random.nextInt(3) - 1, random.nextInt(3), random.nextInt(2)),
            Year.from(date), YearMonth.from(date), MonthDay.from(date));
        Date legacy = new Date(number() >> 16);
        text(legacy, legacy.toInstant());
        java.sql.Timestamp stamp = new java.sql.Timestamp(number() >> 20);
        stamp.setNanos(nanos());
        text(stamp, stamp.toInstant());
    }

    static void addPlaces() throws Exception {
        byte[] four = new byte[4], sixteen = new byte[16];
        random.nextBytes(four);
        random.nextBytes(sixteen);
        int port = random.nextInt(65536);
        String address = "https://u@example.com:" + port + "/" + ascii() + "/?q=" + ascii() + "#" + ascii();
        String relative = "../" + ascii() + "?" + ascii();
        text(URI.create(address).resolve(relative), URI.create(address).resolve(relative));
        ByteBuffer direct = ByteBuffer.allocateDirect(64);
        direct.put(sixteen, 0, random.nextInt(16));
        texts(new File("/" + word(), word()), Paths.get(ascii(), ascii()), URI.create(address), URI.create("mailto:" + ascii()), URI.create(address).toURL(),
            InetAddress.getByAddress(four), InetAddress.getByAddress(ascii(), sixteen), Inet6Address.getByAddress(null, sixteen, 3),
            new InetSocketAddress(InetAddress.getByAddress(ascii(), four), port), new InetSocketAddress(InetAddress.getByAddress(sixteen), port),
            InetSocketAddress.createUnresolved(ascii(), port), direct, direct.asLongBuffer(), ByteBuffer.wrap(sixteen, 2, random.nextInt(9)),
            CharBuffer.wrap((word() + "ab").toCharArray(), 1, 2).slice(), StandardCharsets.UTF_16, Pattern.compile(word()));
    }

    static void addLanguage() throws Exception {
        Thread ended = new Thread(word()), waiting = new Thread(new ThreadGroup(word()), word());
        ended.start();
        ended.join();
        waiting.setPriority(1 + random.nextInt(9));
        texts(new StringBuilder(word()).append(word()).deleteCharAt(0), new StringBuffer(word()), ended, waiting, TimeUnit.DAYS,
            new IOException(word()), new Error(), new AbstractMap.SimpleEntry<>(word(), number()));
    }

    static <T extends Collection<String>> T churned(T collection) {
        for (int i = random.nextInt(120); i > 0; i--) {
            if (collection instanceof Deque && random.nextBoolean()) ((Deque<String>) collection).addFirst(word());
            else collection.add(word());
            if (random.nextInt(4) == 0) collection.remove(collection instanceof Queue && random.nextBoolean() ? ((Queue<String>) collection).peek() : word());
        }
        return collection;
    }

    static <T extends Map<? super String, ? super String>> T churned(T map) {
        for (int i = random.nextInt(120); i > 0; i--) {
            map.put(word(), word());
            // These all have one hash, and so make a tree.
            map.put(Integer.toString(64 + random.nextInt(32), 2).replace("0", "Aa").replace("1", "BB").intern(), word());
            if (random.nextInt(3) == 0) map.remove(keys.get(keys.size() - 1 - random.nextInt(Math.min(40, keys.size()))));
        }
        held.add(map.keySet().toArray());
        return map;
    }

    static <T extends Map<String, String>> T withNulls(T map) {
        map.put(null, word());
        map.put(word(), null);
        return churned(map);
    }

    static void collections(Object... all) {
        for (Object each : all) {
            if (each == null) continue;
            List<Object> parts = new ArrayList<>();
            if (each instanceof Map) for (Map.Entry<?, ?> entry : ((Map<?, ?>) each).entrySet()) Collections.addAll(parts, entry.getKey(), entry.getValue());
            else for (Object element : (Collection<?>) each) parts.add(element);
            collections.add(each);
            collections.add(parts.toArray());
        }
    }

    static void addCollections() throws Exception {
        List<String> list = churned(new ArrayList<String>());
        list.addAll(Arrays.asList("a", "b", "c", "d"));
        LinkedList<String> linked = new LinkedList<>(list);
        LinkedHashMap<String, String> ordered = withNulls(new LinkedHashMap<String, String>());
        TreeMap<String, String> sorted = churned(new TreeMap<String, String>());
        HashMap<String, String> hashed = withNulls(new HashMap<String, String>());
        ConcurrentHashMap<String, String> concurrent = churned(new ConcurrentHashMap<String, String>());
        EnumMap<TimeUnit, String> byUnit = new EnumMap<>(TimeUnit.class);
        EnumSet<Character.UnicodeScript> scripts = EnumSet.noneOf(Character.UnicodeScript.class);
        DelayQueue<Later> delays = new DelayQueue<>();
        for (int i = 0; i < 4; i++) {
            byUnit.put(TimeUnit.values()[random.nextInt(7)], i == 3 ? null : word());
            scripts.add(Character.UnicodeScript.values()[random.nextInt(100)]);
            delays.add(new Later());
        }
        ArrayBlockingQueue<String> ring = new ArrayBlockingQueue<>(130);
        for (int i = 0; i < 100; i++) { ring.add("gone"); ring.poll(); }
        Object immutable = call(List.class, null, "copyOf", Collection.class, list);
        collections(list, linked, ordered, sorted, hashed, concurrent, byUnit, scripts, delays, EnumSet.copyOf(byUnit.keySet()), churned(ring),
            list.subList(1, list.size()).subList(1, 3), linked.subList(1, list.size()).subList(1, 3), Collections.nCopies(3, word()),
            churned(new Vector<String>()), churned(new ArrayDeque<String>()), churned(new PriorityQueue<String>()), churned(new HashSet<String>()),
            churned(new LinkedHashSet<String>()), churned(new TreeSet<String>()), churned(new CopyOnWriteArrayList<String>()),
            churned(new CopyOnWriteArraySet<String>()), churned(new ConcurrentSkipListSet<String>()), churned(new PriorityBlockingQueue<String>()),
            churned(new LinkedBlockingQueue<String>()), churned(new LinkedBlockingDeque<String>()), churned(new LinkedTransferQueue<String>()),
            churned(new ConcurrentLinkedQueue<String>()), churned(new ConcurrentLinkedDeque<String>()), new SynchronousQueue<String>(),
            churned(Collections.asLifoQueue(new ArrayDeque<String>())), Collections.checkedList(list, String.class),
            Collections.checkedMap(sorted, String.class, String.class), Collections.unmodifiableNavigableMap(sorted),
            Collections.synchronizedList(Collections.unmodifiableList(linked)), churned(new Hashtable<String, String>()), churned(new Properties()),
            withNulls(new WeakHashMap<String, String>()), withNulls(new IdentityHashMap<String, String>()),
            churned(new ConcurrentSkipListMap<String, String>()), new ConcurrentSkipListMap<String, String>(),
            new Hashtable<>(sorted).keySet(), new Hashtable<>(sorted).values(), new WeakHashMap<>(sorted).keySet(), new IdentityHashMap<>(sorted).values(),
            new ConcurrentSkipListMap<>(sorted).keySet(), byUnit.keySet(), new TreeMap<>(sorted).descendingMap(), new TreeSet<>(list).descendingSet(),
            new CopyOnWriteArrayList<>(list).subList(1, 3),
            hashed.keySet(), hashed.values(), ordered.keySet(), ordered.values(), sorted.keySet(), sorted.values(), concurrent.keySet(), concurrent.values(),
            immutable, immutable == null ? null : ((List<?>) immutable).subList(1, 4), call(List.class, list, "reversed", null, null),
            call(LinkedList.class, linked, "reversed", null, null), call(Deque.class, new ArrayDeque<>(list), "reversed", null, null),
            call(LinkedHashMap.class, ordered, "reversed", null, null), call(LinkedHashSet.class, new LinkedHashSet<>(list), "reversed", null, null));
    }

    static Throwable thrown(int depth) {
        if (depth > 0) return thrown(depth - 1);
        try {
            Values.class.getDeclaredMethod("fail").invoke(null);
        } catch (Exception e) {
            Exception outer = new IllegalStateException(ascii(), e);
            outer.addSuppressed(new IOException("while closing"));
            return outer;
        }
        return null;
    }

    static void fail() { System.arraycopy(null, 0, null, 0, 1); }

    /** The first of two twins is never asked for its trace, and so has only the VM's record of it. */
    static void addTraces(long seed) {
        Throwable[] twins = new Throwable[2];
        for (int i = 0; i < 2; i++) {
            random = new Random(seed);
            twins[i] = thrown(random.nextInt(70));
        }
        StringWriter text = new StringWriter();
        twins[1].printStackTrace(new PrintWriter(text));
        for (Throwable twin : twins) { traces.add(twin); traces.add(text.toString()); }
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 40; round++) {
            random = new Random(Long.parseLong(args[0]) + round);
            addNumbers();
            addTimes();
            addPlaces();
            addLanguage();
            if (round >= 4) continue;
            addCollections();
            addTraces(random.nextLong());
        }
        AtomicReference<Object> circle = new AtomicReference<>();
        List<Object> itself = new ArrayList<>();
        circle.set(Optional.of(circle));
        itself.add(itself);
        itself.add(circle);
        endless = itself;
        unlisted = Collections.unmodifiableSet(new TreeSet<>(Arrays.asList("a", "b")).headSet("b"));
        System.out.println("ready");
        System.in.read();
    }
}
