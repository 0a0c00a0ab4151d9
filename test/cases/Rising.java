import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.Deflater;

/** Uses more of one resource for each line of its input, and answers "done". */
public class Rising {
    static final int BLOCK = 1 << 13;
    static final List<Object> kept = new ArrayList<>();
    static volatile Object[] recent = new Object[1];
    static volatile Object sink;

    static int blocksIn(int percent) {
        return (int) (Runtime.getRuntime().maxMemory() / 100 * percent / BLOCK);
    }

    static void pause(long milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void start(String name, Runnable work) {
        Thread thread = new Thread(null, work, name, 1 << 18);
        thread.setDaemon(true);
        thread.start();
    }

    /** Some 200 MB a second, each block of which lives until its place in `recent` is taken. */
    static void churn() {
        for (int count = 0; ; count++) {
            Object[] ring = recent;
            ring[count % ring.length] = new byte[BLOCK];
            if (count % 32 == 0) pause(1);
        }
    }

    static void spin() {
        for (long count = 0; ; count++) if (count % 1_000_000_007 == 0) sink = count;
    }

    /** Each has 256 KB of zlib's memory, of which it touches less. */
    static void leakNative(int deflaters, int pauseMs) {
        byte[] input = new byte[1 << 16];
        for (int count = 0; count < deflaters; count++) {
            Deflater deflater = new Deflater();
            deflater.setInput(input);
            deflater.deflate(new byte[64]);
            kept.add(deflater);
            pause(pauseMs);
        }
    }

    static void fillHeap() {
        for (;;) kept.add(new byte[BLOCK]);
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null; System.out.println("done")) {
            String[] words = line.split(" ");
            int amount = words.length > 1 ? Integer.parseInt(words[1]) : 0;
            switch (words[0]) {
                case "churn": start("churner", Rising::churn); break;
                case "linger": recent = new Object[Math.max(1, blocksIn(amount))]; break;
                case "keep": for (int left = blocksIn(amount); left > 0; left--) kept.add(new byte[BLOCK]); break;
                case "threads": for (int left = amount; left > 0; left--) start("idler", () -> pause(600_000)); break;
                case "files": for (int left = amount; left > 0; left--) kept.add(new FileInputStream("/dev/null")); break;
                case "spin": start("spinner", Rising::spin); break;
                case "native": start("leaker", () -> leakNative(20_000, 4)); break;
                case "deflaters": leakNative(amount, 0); break;
                case "fill": fillHeap(); break;
                case "huge": sink = new byte[Integer.MAX_VALUE]; break;
                default: break;
            }
        }
    }
}
