// Flags: -Xms256m -Xmx256m -Xmn200m [and LD_PRELOAD=libjemalloc.so.2]. Answer: Deflaters.compress never ends its Deflater; 2,000 unreachable ones keep some 500 MiB of zlib state until a collection, which does not come.
import java.io.*;
import java.util.zip.*;

public class Deflaters {
  static void compress(byte[] page) throws IOException {
    try (OutputStream out = new DeflaterOutputStream(new ByteArrayOutputStream(), new Deflater(1))) { out.write(page); }
  }

  public static void main(String[] a) throws Exception {
    byte[] page = new byte[64 << 10];
    for (int i = 0; i < page.length; i++) page[i] = (byte) ('a' + i * i % 23);
    for (int i = 0; i < 2000; i++) compress(page);
    System.out.println("ready");
    Thread.sleep(600_000);
  }
}
