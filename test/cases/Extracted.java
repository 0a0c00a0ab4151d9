// Every kind of instruction that the interpreter rewrites, and of attribute that the JVM keeps. It prints what reflection
// sees, so that a run from extracted classes can be compared. counted() is called 3,000 times, and loops 3 times in each.
import java.lang.annotation.*;
import java.lang.invoke.*;
import java.util.*;
import java.util.function.*;

@Extracted.Note("class")
public class Extracted<@Extracted.Use T extends Comparable<T>> implements Supplier<String> {
    @Retention(RetentionPolicy.RUNTIME) @interface Note { String value() default "none"; }
    @Retention(RetentionPolicy.RUNTIME) @Target({ ElementType.TYPE_USE, ElementType.TYPE_PARAMETER }) @interface Use { }
    interface Greeter { default String greet() { return "hello"; } static int one() { return 1; } void absent(); }
    abstract static class Half implements Greeter { public String greet() { return Greeter.super.greet() + "!"; } }
    enum Colour { RED, GREEN }

    static final long LONG = 1L << 60;
    static final String TEXT = "nul \0, \u00e9, \ud83d\ude00 and a lone \ud800";
    @Note("field") private volatile List<@Use T> items = new ArrayList<>();
    transient Map<String, T> named;
    byte b = 1; char c = 'c'; short s = 2; int i = 3; long j = 4; float f = 0.1f; double d = 1e-9; boolean z = true;
    native void elsewhere();

    @Note @SafeVarargs final synchronized <U> @Use String all(@Note("parameter") final int key, U... rest) throws Exception {
        List<U> generic = Arrays.asList(rest);
        int[][] grid = new int[2][3];
        char[] letters = { 'a', 'b' };
        int sum = key + letters[key & 1] + grid.length + generic.size() + b + c + s + i + Greeter.one();
        sum += 1000;
        switch (key) { case 1: case 2: case 3: sum++; }
        switch (key) { case -5: case 500: sum--; }
        switch (key) { case 1: case 10: case 100: case 1000: case 10000: case 100000: sum <<= 1; }
        try { b++; c++; s++; i++; j++; f++; d++; z = !z; named = null; } catch (RuntimeException e) { throw e; } finally { sum++; }
        MethodHandle length = MethodHandles.lookup().findVirtual(String.class, "length", MethodType.methodType(int.class));
        try { sum += (int) length.invokeExact(TEXT); } catch (Throwable e) { throw new Error(e); }
        IntSupplier lambda = () -> key + items.size();
        Half half = new Half() { public void absent() { } };
        return half.greet() + sum + lambda.getAsInt() + (j * 3_000_000_000L) + f * 2.5f + d * 1e300 + Colour.RED + (half instanceof Greeter);
    }

    public String get() { return "got"; }

    static int counted() {
        int sum = 0;
        for (int k = 0; k < 3; k++) sum += k;
        return sum;
    }

    public static void main(String[] args) throws Exception {
        for (int k = 0; k < 3000; k++) counted();
        for (int k = 0; k < 3; k++) System.out.println(new Extracted<String>().all(k, "x"));
        System.out.println(Arrays.toString(Extracted.class.getAnnotations()) + Note.class.getMethod("value").getDefaultValue() + Use.class);
        if (args.length > 0) System.out.println(Class.forName(args[0]).getMethod("describe").invoke(null));
        System.out.println("ready");
        System.in.read();
    }
}
