// 20 class loaders that nothing refers to, each with a class whose static field holds 1 MB. Only class unloading frees them.
import java.net.URL;
import java.net.URLClassLoader;

public class DroppedLoaders {
    public static class Payload { final byte[] bytes = new byte[1 << 20]; }
    public static class Holder { static final Payload PAYLOAD = new Payload(); }

    static void load() throws Exception {
        URL classes = DroppedLoaders.class.getProtectionDomain().getCodeSource().getLocation();
        try (URLClassLoader loader = new URLClassLoader(new URL[] {classes}, null)) {
            Class.forName("DroppedLoaders$Holder", true, loader);
        }
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 20; i++) load();
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
