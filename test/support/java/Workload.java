import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.ref.PhantomReference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.util.*;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import sun.misc.Unsafe;

/** A JVM with known contents. Each line of standard input is a step, answered with "done" and its result. */
public class Workload {
    static class Node { Node next; Object payload; int id; }
    static class Base { byte b = -7; short s = -300; char c = 'é'; boolean z = true; }
    static class Sample extends Base {
        int i = -123456; long j = 9007199254740993L; float f = 1.5f; double d = -2.25;
        String text = "plain"; TimeUnit unit = TimeUnit.SECONDS; Integer boxed = 42; Object nothing;
    }
    static class Holder { Object young; }
    static class Young { }
    /** So long that its reference is never on the card of its header. */
    static class Padding {
        long a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7, c0, c1, c2, c3, c4, c5, c6, c7, d0, d1, d2, d3, d4, d5, d6, d7;
        long e0, e1, e2, e3, e4, e5, e6, e7, f0, f1, f2, f3, f4, f5, f6, f7, g0, g1, g2, g3, g4, g5, g6, g7, h0, h1, h2, h3, h4, h5, h6, h7;
        int fillsTheGap;
    }
    static class Padded extends Padding { Object young; }
    static class Leak { byte[] body = new byte[100]; }
    static class OnlyLocal { String text = new String(new char[] {'o', 'l', 'd'}); List<Object> list = new ArrayList<>(Arrays.asList(text)); }
    static class OnlyOperand extends OnlyLocal { }
    static class OnlyWeak { }
    static class Smuggled { }
    static class Garbage { long a, b; }
    public static class Unloadable { long a, b, c; }

    static double minusZero = -0.0;
    static int größe, 名前, 𝒳;
    static final Unsafe UNSAFE = unsafe();
    static Node chain;
    static Sample sample;
    static Holder[] holders;
    static Holder victim;
    static Padded[] padded;
    static Object[] wide, kept;
    static long[] humongous;
    static Map<String, Integer> map;
    static Map<String, String> concurrent;
    static List<Object> list;
    static List<Leak> leaks = new ArrayList<>();
    static List<Object> keep = new ArrayList<>();
    static String hostile = "=1+1\u001b[31m\u009b日本";
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        OnlyLocal local = new OnlyLocal();
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split(" ");
            Object result = step(words[0], words.length > 1 ? Integer.parseInt(words[1]) : 0);
            System.out.println("done " + result);
        }
        sink = local;
    }

    static Object step(String name, int n) throws Exception {
        switch (name) {
            case "ping": break;
            case "populate": populate(); break;
            case "gc": System.gc(); break;
            case "scavenge": scavenge(); break;
            case "scavenge-when-told": Stacks.daemon("told", () -> { while (!new java.io.File("go").exists()) Thread.sleep(10); scavenge(); }); break;
            case "point": point(n); break;
            case "dirty": dirty(); break;
            case "smuggle": smuggle(); break;
            case "leak": for (int i = 0; i < n; i++) leaks.add(new Leak()); break;
            case "define": keep.add(ClassFiles.define("Added" + n, Arrays.asList("addedField" + n))); break;
            case "rehash": ClassFiles.collide(keep); break;
            case "unloadable": unloadable(); break;
            case "drop": sink = null; break;
            case "weak": weak(); break;
            case "operand": Stacks.daemon("operand", () -> sink = Arrays.asList(new OnlyOperand(), loopForEver())); while (!isLooping) Thread.sleep(1); break;
            case "allocate": Stacks.daemon("allocator", () -> { for (;;) sink = new Garbage(); }); break;
            case "allocate-large": Stacks.daemon("allocator", () -> { for (;;) sink = new Object[] { new byte[600_000], "n" + System.nanoTime() }; }); break;
            case "allocate-arrays": Stacks.daemon("allocator", () -> { for (int i = n; ; i += 2) Arrays.fill((Object[]) (sink = new Object[n + i % 9974]), 0, 9, victim); }); break;
            case "medium-arrays": for (int i = 0; i < n; i++) keep.add(new Object[75_000]); break;
            case "churn": churn(n); break;
            case "copy-segv": UNSAFE.copyMemory(0x1230, UNSAFE.allocateMemory(4096), 4096); break;
            case "arraycopy": arraycopy(); break;
            case "coarsen": coarsen(); break;
            case "big": big(n); break;
            case "chain": for (int i = 0; i < n; i++) link(i); break;
            case "ballast": for (int i = 0; i < n; i++) keep.add(filled(1 << 20)); break;
            case "release": keep.clear(); break;
            case "committed": System.out.println(Runtime.getRuntime().totalMemory()); break;
            case "collect-forever": Stacks.daemon("collector", () -> { for (;;) System.gc(); }); break;
            case "longest-pause": longestPause(); break;
            case "segv": UNSAFE.putLong(0x1230, 1L); break;
            case "wild-segv": UNSAFE.putLong(0x1234_5678_1234_5678L, 1L); break;
            case "hot-segv": for (long i = 0, own = UNSAFE.allocateMemory(8); ; i++) poke(0x1230 + (own - 0x1230) * ((i - 100_000) >>> 63));
            case "caught-oom": try { sink = new long[100_000_000]; } catch (OutOfMemoryError e) { sink = null; } break;
            case "oom": for (;;) keep.add(new long[100_000]);
            default: return Stacks.step(name, n);
        }
        return "";
    }

    static Thread watch;
    static volatile long longestNanos;

    /** Prints the longest time since the last call, in ms, for which a thread that wakes every ms did not run. */
    static void longestPause() throws Exception {
        if (watch == null) watch = Stacks.daemon("watch", () -> {
            for (long last = System.nanoTime(), now; ; last = now) {
                Thread.sleep(1);
                now = System.nanoTime();
                longestNanos = Math.max(longestNanos, now - last);
            }
        });
        Thread.sleep(50);
        System.out.println(longestNanos / 1e6);
        longestNanos = 0;
    }

    static volatile boolean isLooping;

    static Object loopForEver() { for (;;) isLooping = true; }

    static void poke(long address) { UNSAFE.putLong(address, 1L); }

    static void link(int id) {
        Node node = new Node();
        node.id = id;
        node.next = chain;
        chain = node;
    }

    static byte[] filled(int size) {
        byte[] bytes = new byte[size];
        Arrays.fill(bytes, (byte) 1);
        return bytes;
    }

    static void populate() {
        for (int i = 0; i < 10_000; i++) link(i);
        sample = new Sample();
        victim = new Holder();
        padded = new Padded[20];
        for (int i = 0; i < padded.length; i++) padded[i] = new Padded();
        holders = new Holder[5000];
        for (int i = 0; i < holders.length; i++) holders[i] = new Holder();
        wide = new Object[300_000];
        humongous = new long[400_000];
        humongous[399_999] = -5;
        map = new HashMap<>();
        map.put("one", 1);
        map.put("two", 2);
        map.put("three", 3);
        concurrent = new ConcurrentHashMap<>();
        // These keys share a hash code, so their bin becomes a tree.
        for (String key : ClassFiles.colliding(4)) concurrent.put(key, "v");
        for (int i = 0; i < 64; i++) concurrent.put("k" + i, "v" + i);
        list = new ArrayList<>(Arrays.asList("a", 2L, TimeUnit.DAYS, null));
        Runnable lambda = () -> sink = list;
        keep.add(lambda);
    }

    /** Old-to-young references: 500 from fields, 300 from array elements, and 5 that mark only their holder's head. */
    static void dirty() {
        for (int i = 0; i < padded.length; i += 4) padded[i].young = new Object();
        for (int i = 0; i < holders.length; i += 10) holders[i].young = new Young();
        for (int i = 0; i < wide.length; i += 1000) wide[i] = new Young();
    }

    static void scavenge() {
        WeakReference<Object> canary = new WeakReference<>(new Object());
        for (int i = 0; i < 50_000 && canary.get() != null; i++) sink = new byte[1000];
        sink = null;
    }

    /** Stores a young reference into an old array as raw bits, which no barrier sees. */
    static void smuggle() {
        Object[] carrier = { new Smuggled() };
        sink = carrier;
        long base = Unsafe.ARRAY_OBJECT_BASE_OFFSET, slot = base + 150_500L * Unsafe.ARRAY_OBJECT_INDEX_SCALE;
        if (Unsafe.ARRAY_OBJECT_INDEX_SCALE == 4) UNSAFE.putInt(wide, slot, UNSAFE.getInt(carrier, base));
        else UNSAFE.putLong(wide, slot, UNSAFE.getLong(carrier, base));
    }

    /** Interleaves 20,000 survivors with instances of a class that the step "drop" lets go of. */
    static void unloadable() throws Exception {
        Class<?> doomed = ClassFiles.reload(Unloadable.class);
        Object[] dead = new Object[2000];
        kept = new Object[20_000];
        for (int i = 0; i < kept.length; i++) {
            Holder holder = new Holder();
            kept[i] = holder;
            if (i % 10 == 0) holder.young = dead[i / 10] = doomed.newInstance();
        }
        System.gc();
        for (int i = 0; i < 20; i++) scavenge();
        for (Object holder : kept) ((Holder) holder).young = null;
        sink = dead;
    }

    static void weak() throws Exception {
        Thread thread = new Thread(() -> {
            keep.add(new WeakReference<>(new OnlyWeak()));
            keep.add(new SoftReference<>(new OnlyWeak()));
            keep.add(new PhantomReference<>(new OnlyWeak(), null));
        });
        thread.start();
        thread.join();
    }

    /** Copies young references into ever new parts of an old array, whose cards are marked only after each copy. */
    static void arraycopy() throws Exception {
        Object[] from = new Object[4_000_000], to = new Object[4_000_000];
        System.gc();
        Arrays.fill(from, new Young());
        Stacks.daemon("copier", () -> { for (;;) System.arraycopy(from, 0, to, 0, to.length); });
        Thread.sleep(500);
    }

    static final Object[] survivors = new Object[20_000], large = new Object[12];

    /** Objects of all sizes and ages, which point at each other and die at random. */
    static void churn(int seed) throws Exception {
        Random random = new Random(seed);
        for (int i = 0; i < 300_000; i++) {
            int slot = random.nextInt(survivors.length), dice = random.nextInt(10_000);
            Object other = survivors[random.nextInt(survivors.length)];
            if (dice < 2) large[slot % large.length] = new Object[random.nextInt(dice == 0 ? 600_000 : 100_000)];
            else if (dice < 4) sink = new byte[random.nextInt(1_500_000)];
            else if (dice < 5) survivors[slot] = ClassFiles.reload(Unloadable.class).newInstance();
            else if (dice < 200) survivors[slot] = new WeakReference<>(other);
            else if (dice < 400) survivors[slot] = Arrays.copyOfRange(survivors, slot, slot).clone();
            else if (dice < 1000) survivors[slot] = new Padded();
            else if (dice < 3000) survivors[slot] = new Holder();
            else if (dice < 4000) survivors[slot] = new int[random.nextInt(300)];
            else if (other instanceof Holder) ((Holder) other).young = "text" + i;
            else if (other instanceof Padded) ((Padded) other).young = new Young();
            else if (large[slot % large.length] != null) {
                Object[] array = (Object[]) large[slot % large.length];
                if (array.length > 0) array[random.nextInt(array.length)] = new Young();
            }
        }
    }

    static void coarsen() throws Exception {
        if (kept == null) {
            kept = new Object[400];
            for (int i = 0; i < kept.length; i++) kept[i] = new Object[16000];
            System.gc();
        }
        for (int stride : new int[] { 64, 700, 5000 }) {
            point(stride);
            for (int i = 0; i < 9000; i++) sink = new byte[1000];
        }
    }

    static void point(int stride) throws Exception {
        Object young = new Young();
        for (Object array : kept) for (int i = 0; i < 16000; i += stride) ((Object[]) array)[i] = young;
        // From 26 a young region has no remembered set, and a humongous array still does.
        Object humongous = new byte[600_000];
        for (Object array : kept) for (int i = 1; i < 16000; i += stride) ((Object[]) array)[i] = humongous;
        Thread.sleep(150);
    }

    /** About n objects in the shape of a cache: map nodes, boxed keys, values, and a small array in each value. */
    static void big(int n) {
        Map<Long, Node> cache = new HashMap<>();
        for (int i = 0; i < n / 4; i++) {
            Node node = new Node();
            node.payload = new byte[8 + i % 24];
            cache.put(1000L + i, node);
        }
        keep.add(cache);
    }

    static Unsafe unsafe() {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
