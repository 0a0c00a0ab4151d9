// Objects that only the VM holds, for a debugger or for the management beans. Run with -agentpath for AgentRoots.c, and with
// -Xcomp, since a debugger's change to an interpreted frame takes effect at once.
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLClassLoader;

public class AgentRoots {
    public static class SetByDebugger {}
    public static class UnderBreakpoint {}

    public static class Watched {
        static final Object HELD = new UnderBreakpoint();

        public static void touch() {}
    }

    static native void setBreakpoint(Class<?> type);
    static native void setLocal(Thread thread, Class<?> type);

    static Object sink;

    static void sleeper(Object argument) throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
        sink = argument;
    }

    static void watch() throws Exception {
        URL classes = AgentRoots.class.getProtectionDomain().getCodeSource().getLocation();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {classes}, null)) {
            setBreakpoint(Class.forName("AgentRoots$Watched", true, loader));
        }
    }

    public static void main(String[] args) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                sleeper("before");
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        }, "sleeper");
        thread.start();
        while (thread.getState() != Thread.State.TIMED_WAITING) Thread.sleep(10);
        setLocal(thread, SetByDebugger.class);
        watch();
        // The JDK's own list of the pools is a cache, which the VM's references outlive.
        ManagementFactory.getMemoryPoolMXBeans();
        if (args.length > 0) {
            Field pools = Class.forName("sun.management.MemoryImpl").getDeclaredField("pools");
            pools.setAccessible(true);
            pools.set(null, null);
        }
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
