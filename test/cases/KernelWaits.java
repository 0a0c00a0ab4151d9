// "vfork" has a thread wait in state D, as on a dead NFS mount. "recv" has one wait on a socket with a timeout, until a line
// of input arrives, and then prints what recv gave. "shared" prints the addresses of three kinds of shared anonymous memory.
// "orphan" ends the first thread of the process, as a program that embeds a JVM may.
public class KernelWaits {
    static native void vfork();
    static native int recv();
    static native void send();
    static native long[] share();
    static native void endFirstThread();

    public static void main(String[] args) throws Exception {
        System.loadLibrary("KernelWaits");
        if (args[0].equals("vfork")) new Thread(KernelWaits::vfork, "waiter").start();
        if (args[0].equals("recv")) new Thread(() -> System.out.println("recv gave " + recv()), "waiter").start();
        if (args[0].equals("shared")) System.out.println(java.util.Arrays.toString(share()));
        if (args[0].equals("orphan")) endFirstThread();
        Thread.sleep(300);
        System.out.println("ready");
        while (System.in.read() >= 0) {
            if (args[0].equals("recv")) send();
            else System.out.println("done");
        }
    }
}
