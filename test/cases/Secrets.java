import java.lang.reflect.Field;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import sun.misc.Unsafe;

/** Puts its arguments, a text and a number, in every kind of place. With a third argument, a thread computes with the number. */
public class Secrets {
    static class Account {
        String password;
        String city;
        long pin;
        int code;
        int visits = 3;
        int failures;
        Long boxed;
    }

    static final List<Object> kept = new ArrayList<>();
    static final Map<Object, Account> accounts = new HashMap<>();
    static final Map<String, Object> shared = new ConcurrentHashMap<>();
    static final ExecutorService pool = Executors.newFixedThreadPool(2);
    static long master;
    static Account first;
    static volatile Object sink;
    static volatile boolean isRunning = true;

    static Account account(String text, long number) {
        Account account = new Account();
        account.password = new String(text.toCharArray());
        account.city = new StringBuilder("nevaH").reverse().toString();
        account.pin = number;
        account.code = (int) number;
        account.boxed = number;
        return account;
    }

    static long descend(int depth, long number) {
        long copy = number;
        return depth == 0 ? copy : descend(depth - 1, number) ^ copy;
    }

    static void rest(long number, int code, String text) {
        descend(200, number);
        while (isRunning) LockSupport.park();
        sink = number + text + code;
    }

    /** It is compiled before it parks, with the number in a register that its callee saves. */
    static long hot(long number, boolean parks) {
        long sum = 0;
        for (int round = 0; round < 3; round++) sum += pause(parks) + number * round;
        return sum ^ number;
    }

    static int pause(boolean parks) {
        for (int round = 0; round < (parks ? 1000 : 1); round++) {
            LockSupport.unpark(parks ? null : Thread.currentThread());
            LockSupport.park();
        }
        return 1;
    }

    static void compute(long number) {
        long sum = 0;
        for (long round = 0; isRunning; round++) sum += round ^ number;
        sink = sum + number;
    }

    static void fail(String text) {
        throw new IllegalStateException(text);
    }

    static void outsideTheHeap(byte[] bytes, long number) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        for (int size : new int[] {64, 64, 64, 64, 5000, 1 << 21}) {
            long[] blocks = {unsafe.allocateMemory(size), unsafe.allocateMemory(size), unsafe.allocateMemory(size)};
            for (int at = 0; at < size; at++) unsafe.putByte(blocks[0] + at, bytes[at % bytes.length]);
            for (int at = 0; at < size; at += 8) for (int index = 1; index < 3; index++) unsafe.putLong(blocks[index] + at, number);
            unsafe.freeMemory(blocks[2]);
        }
        kept.add(ByteBuffer.allocateDirect(1 << 16).order(ByteOrder.nativeOrder()).putLong(number).put(bytes));
    }

    public static void main(String[] arguments) throws Exception {
        String text = arguments[0];
        long number = new BigInteger(arguments[1], 16).longValue();
        byte[] bytes = text.getBytes(StandardCharsets.ISO_8859_1);
        master = number;
        first = account(text, number);
        for (int index = 0; index < 20_000; index++) accounts.put(text + index, account(text, number));
        accounts.put(number, first);
        accounts.put(text, first);
        shared.put(text.intern(), new AtomicLong(number));
        long[] numbers = new long[300_000];
        Arrays.fill(numbers, number);
        Collections.addAll(kept, "\u20ac" + text, text.toCharArray(), bytes, numbers, new StringBuilder(text), Double.longBitsToDouble(number));
        System.gc();
        for (int index = 0; index < 20_000; index++) sink = account(text, number);
        outsideTheHeap(bytes, number);
        try {
            Class.forName(text);
        } catch (ClassNotFoundException e) {
            // The JVM has made a symbol of the name by now.
        }
        try {
            fail(text);
        } catch (IllegalStateException e) {
            kept.add(e);
        }
        for (int index = 0; index < 5; index++) pool.submit(() -> rest(number, (int) number, text));
        new Thread(() -> {
            for (int round = 0; round <= 100_000; round++) sink = hot(number, round == 100_000) > 0;
        }, "compiled").start();
        Runnable resting = () -> rest(number, (int) number, text);
        try {
            for (int index = 0; index < 3; index++) kept.add(Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, resting));
        } catch (ReflectiveOperationException e) {
            // Before 21 there are none.
        }
        if (arguments.length > 2) new Thread(() -> compute(number), "computer").start();
        Thread.sleep(500);
        System.out.println("ready");
        rest(number, (int) number, text);
    }
}
