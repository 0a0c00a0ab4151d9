// 100 items in maps that are the fields of the values of another map, and a weak reference that also holds its referent strongly.
import java.lang.ref.WeakReference;
import java.util.*;

public class NestedMaps {
    static class Item {}
    static class Account { final Map<Integer, Item> items = new HashMap<>(); }
    static class Held {}
    static class Both extends WeakReference<Object> {
        final Object referent;

        Both(Object held) { super(held); referent = held; }
    }

    static final Map<Integer, Account> ACCOUNTS = new HashMap<>();
    static final Both BOTH = new Both(new Held());

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 100; i++) ACCOUNTS.computeIfAbsent(i % 10, key -> new Account()).items.put(i / 10, new Item());
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
