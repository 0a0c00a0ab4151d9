// Flags: -Xmx128m -XX:MaxDirectMemorySize=64m. Answer: writing a 6 MB heap buffer to a channel leaves a direct copy in each thread's sun.nio.ch.Util buffer cache; 10 threads fill the limit and the rest get OutOfMemoryError (on 17). Remedy: jdk.nio.maxCachedBufferSize.
import java.nio.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.concurrent.*;

public class TempBuffers {
  static final byte[] response = new byte[6 << 20];

  public static void main(String[] a) throws Exception {
    FileChannel out = FileChannel.open(Paths.get("/dev/null"), StandardOpenOption.WRITE);
    int[] n = {0};
    ExecutorService pool = Executors.newFixedThreadPool(12, r -> new Thread(r, "web-" + ++n[0]));
    for (int i = 0; i < 12; i++)
      try { pool.submit(() -> out.write(ByteBuffer.wrap(response))).get(); }
      catch (ExecutionException e) { System.out.println(e.getCause()); }
    System.out.println("ready");
    Thread.sleep(600_000);
    System.exit(0);
  }
}
