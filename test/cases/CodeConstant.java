// A compiled method has folded a call site's target into its instructions. The call site has since been given another,
// so only the code of the sleeping frame refers to the old Folded. Run with -Xbatch -XX:-TieredCompilation.
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.MethodHandle;

public class CodeConstant {
    static final class Folded {}

    static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(Object.class, new Folded()));
    static final MethodHandle GET = SITE.dynamicInvoker();
    static volatile Object sink;

    static void work(long millis) throws Throwable {
        sink = (Object) GET.invokeExact();
        pause(millis);
    }

    static void pause(long millis) throws InterruptedException {
        if (millis > 0) Thread.sleep(millis);
    }

    public static void main(String[] args) throws Exception {
        Thread thread = new Thread(() -> {
            try {
                for (int i = 0; i < 50_000; i++) work(0);
                work(Long.MAX_VALUE);
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        }, "worker");
        thread.start();
        while (thread.getState() != Thread.State.TIMED_WAITING) Thread.sleep(10);
        SITE.setTarget(MethodHandles.constant(Object.class, "another"));
        sink = null;
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
