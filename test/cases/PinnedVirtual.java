import java.net.*;

// Virtual threads that read from a silent peer. With "pinned" they do so in a class's initializer, or wait for that, which keeps
// their carriers on every release.
public class PinnedVirtual {
    static ServerSocket silent;
    static class Settings { static final int PORT = fetch(); }
    static class Prices { static final int PORT = fetch(); }

    static int fetch() {
        try (Socket socket = new Socket(silent.getInetAddress(), silent.getLocalPort())) { return socket.getInputStream().read(); }
        catch (Exception e) { throw new RuntimeException(e); }
    }

    public static void main(String[] args) throws Exception {
        silent = new ServerSocket(0, 100, InetAddress.getLoopbackAddress());
        if (args[0].equals("pinned")) {
            Thread.startVirtualThread(() -> System.out.println(Settings.PORT));
            Thread.startVirtualThread(() -> System.out.println(Prices.PORT));
            Thread.sleep(500);
        }
        for (int i = 0; i < 30; i++) Thread.startVirtualThread(PinnedVirtual::fetch);
        Thread.sleep(1000);
        System.out.println("ready");
        Thread.sleep(600_000);
    }
}
