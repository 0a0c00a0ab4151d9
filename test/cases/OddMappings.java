// "guard" makes one page of a readable mapping a guard region, which /proc/PID/maps does not show, and prints its address.
// "split" cuts libjvm's first mapping in three with mprotect, as profilers that patch it do.
public class OddMappings {
    static native long guard();
    static native int split();

    public static void main(String[] args) throws Exception {
        System.loadLibrary("OddMappings");
        System.out.println(args[0].equals("guard") ? guard() : split());
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
