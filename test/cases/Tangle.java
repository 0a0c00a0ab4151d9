// A binary tree with as many levels as the argument says, whose inner nodes are of six unrelated classes in random order.
import java.util.Random;

public class Tangle {
    static class Leaf {}
    static class A { Object left, right; }
    static class B { Object left, right; }
    static class C { Object left, right; }
    static class D { Object left, right; }
    static class E { Object left, right; }
    static class F { Object left, right; }

    static final Class<?>[] KINDS = { A.class, B.class, C.class, D.class, E.class, F.class };
    static final Random RANDOM = new Random(1);
    static Object root;

    static Object build(int levels) throws Exception {
        if (levels == 1) return new Leaf();
        Class<?> kind = KINDS[RANDOM.nextInt(KINDS.length)];
        Object node = kind.getDeclaredConstructor().newInstance();
        for (java.lang.reflect.Field field : kind.getDeclaredFields()) field.set(node, build(levels - 1));
        return node;
    }

    public static void main(String[] args) throws Exception {
        root = build(Integer.parseInt(args[0]));
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
