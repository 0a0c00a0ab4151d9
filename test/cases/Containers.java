import java.lang.reflect.Method;
import java.util.*;
import java.util.concurrent.*;

/** Each collection is printed as Java iterates it, for comparison. */
public class Containers {
    static class Base { int shade = 1; long big = Long.MAX_VALUE; }
    static class Derived extends Base { int shade = 2; float tenth = 0.1f; char letter = 'é'; String $size = "own"; Base next; }

    static class Delegating extends ArrayList<String> {
        @Override public Iterator<String> iterator() { return Arrays.asList("elsewhere").iterator(); }
    }

    static final Object delegating = new Delegating();
    static final Derived derived = new Derived();
    static final int[] numbers = {4, 5, 6};
    static final Map<Object, Object> keyed = new HashMap<>();
    static final Map<String, Object> all = new LinkedHashMap<>();
    static final Object lock = new Object();

    static <T extends Collection<String>> T filled(T collection) {
        for (int i = 40; i > 0; i--) collection.add("e" + i);
        return collection;
    }

    static <T extends Map<? super String, ? super Integer>> T filled(T map) {
        for (int i = 40; i > 0; i--) map.put("k" + i, i);
        return map;
    }

    /** List.of and its kin, where this JDK has them. */
    static void addImmutable(Class<?> type, Object... parts) throws Exception {
        Class<?>[] parameters = new Class<?>[parts.length];
        Arrays.fill(parameters, Object.class);
        for (Method method : type.getMethods())
            if (method.getName().equals("of") && Arrays.equals(method.getParameterTypes(), parameters))
                all.put(type.getSimpleName() + ".of " + parts.length, method.invoke(null, parts));
    }

    public static void main(String[] args) throws Exception {
        keyed.put(derived, "by object");
        keyed.put(7L, "by long");
        keyed.put(TimeUnit.DAYS, "by enum");
        keyed.put(Double.NaN, "by NaN");
        keyed.put(null, "by null");
        ArrayDeque<String> wrapped = new ArrayDeque<>();
        for (String each : new String[] {"c", "b", "a"}) wrapped.addFirst(each);
        wrapped.addLast("d");
        Object[] containers = {
            filled(new ArrayList<String>()), filled(new Stack<String>()), filled(new LinkedList<String>()), wrapped,
            filled(new CopyOnWriteArrayList<String>()), filled(new HashSet<String>()), filled(new LinkedHashSet<String>()),
            filled(new TreeSet<String>()), filled(ConcurrentHashMap.<String>newKeySet()), Arrays.asList("x", null),
            filled(Collections.newSetFromMap(new HashMap<String, Boolean>())), Collections.emptyList(), Collections.emptySet(),
            Collections.singletonList("one"), Collections.singleton("one"), Collections.unmodifiableList(filled(new LinkedList<String>())),
            Collections.synchronizedSet(filled(new TreeSet<String>())), filled(new HashMap<String, Integer>()),
            filled(new LinkedHashMap<String, Integer>()), filled(new TreeMap<String, Integer>()),
            filled(new ConcurrentHashMap<String, Integer>()), filled(new Hashtable<String, Integer>()), filled(new Properties()),
            Collections.emptyMap(), Collections.singletonMap("k", 1), Collections.unmodifiableMap(filled(new TreeMap<String, Integer>())),
            Collections.synchronizedMap(filled(new HashMap<String, Integer>())),
        };
        for (Object each : containers) all.put(each.getClass().getName(), each);
        for (int count = 0; count <= 3; count++) {
            addImmutable(List.class, Arrays.copyOf(new Object[] {"a", "b", "c"}, count));
            addImmutable(Set.class, Arrays.copyOf(new Object[] {"a", "b", "c"}, count));
            addImmutable(Map.class, Arrays.copyOf(new Object[] {"a", 1, "b", 2, "c", 3}, 2 * count));
        }
        for (Map.Entry<String, Object> entry : all.entrySet()) {
            Object value = entry.getValue();
            StringJoiner parts = new StringJoiner(",");
            for (Object part : value instanceof Map ? ((Map<?, ?>) value).entrySet() : (Collection<?>) value) parts.add("" + part);
            System.out.println(entry.getKey() + "\t" + parts);
        }
        synchronized (lock) {
            Thread waiter = new Thread(() -> { synchronized (lock) { lock.hashCode(); } }, "waiter");
            waiter.start();
            while (waiter.getState() != Thread.State.BLOCKED) Thread.sleep(1);
            System.out.println("ready");
            System.in.read();
        }
    }
}
