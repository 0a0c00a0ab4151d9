// Two SoftReferences. One has been used since the last collection, and the other not for a second before it.
import java.lang.ref.SoftReference;

public class IdleSoftReferences {
    static class Idle {}
    static class Used {}

    static SoftReference<Object> idle, used;

    static void age() throws InterruptedException {
        Object[] held = {new Idle(), new Used()};
        idle = new SoftReference<>(held[0]);
        used = new SoftReference<>(held[1]);
        Thread.sleep(1000);
        System.gc();
        used.get();
        held[0] = held[1] = null;
    }

    public static void main(String[] args) throws Exception {
        age();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
