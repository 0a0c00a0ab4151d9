// One object for each way of being held, made on a thread that has ended, so that no stack has a word for any.
import java.lang.ref.*;
import java.util.*;

public class Strengths {
    static class Strong {}
    static class Soft { Object inner = new BehindSoft(), shared = SHARED; }
    static class BehindSoft {}
    static class SoftAndWeak {}
    static class Weak { Object inner = new SoftReference<>(new SoftBehindWeak()); }
    static class SoftBehindWeak {}
    static class Phantom {}
    static class Finalizing { @Override protected void finalize() { System.out.println("finalized"); } }
    static class WeakFinalizing extends Finalizing {}
    static class Unreachable {}

    static final Object SHARED = new Strong();
    static final List<Object> HELD = new ArrayList<>();
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        Thread maker = new Thread(() -> {
            Object both = new SoftAndWeak();
            Collections.addAll(HELD, new WeakReference<>(both), new SoftReference<>(both), new SoftReference<>(new Soft()));
            Collections.addAll(HELD, new WeakReference<>(new Weak()), new WeakReference<>(new WeakFinalizing()));
            HELD.add(new PhantomReference<>(new Phantom(), new ReferenceQueue<>()));
            sink = new Finalizing();
            sink = new Unreachable();
            sink = null;
        });
        maker.start();
        maker.join();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
