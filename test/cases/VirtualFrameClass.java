// Only a frame of a parked virtual thread keeps a class alive, and with it a Payload. Needs JDK 21 or later.
// With an argument and -Djdk.trackAllThreads=false, only a SoftReference holds the thread.
import java.lang.ref.SoftReference;
import java.util.concurrent.locks.LockSupport;

public class VirtualFrameClass {
    public static class Payload { final byte[] bytes = new byte[1 << 20]; }

    public static class Held {
        static Payload payload = new Payload();

        public static void park() {
            while (true) LockSupport.park();
        }
    }

    /** Once it is compiled, its frame no longer has `this`, and so no instance leads to the loader. */
    public static class Entry implements Runnable {
        @Override
        public void run() {
            Held.park();
        }
    }

    static class Loader extends ClassLoader {
        Class<?> define(String name) throws Exception {
            byte[] bytes = VirtualFrameClass.class.getResourceAsStream("VirtualFrameClass$" + name + ".class").readAllBytes();
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static Runnable task;
    static Object holder;

    static void load() throws Exception {
        Loader loader = new Loader();
        Class.forName(loader.define("Held").getName(), true, loader);
        task = (Runnable) loader.define("Entry").getConstructor().newInstance();
    }

    static Runnable take() {
        Runnable taken = task;
        task = null;
        return taken;
    }

    static void start(boolean isSoft) throws Exception {
        Thread thread = Thread.startVirtualThread(() -> take().run());
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(10);
        holder = isSoft ? new SoftReference<>(thread) : thread;
    }

    public static void main(String[] args) throws Exception {
        load();
        start(args.length > 0);
        System.gc();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
