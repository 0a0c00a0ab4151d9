// The argument names a use of memory outside the heap. It prints the address of a block.
import java.io.*;
import java.nio.*;
import java.nio.channels.FileChannel;
import java.util.*;

public class NativeMemory {
    static class Cache { final Map<Integer, ByteBuffer> pages = new HashMap<>(); }

    static final Cache CACHE = new Cache();
    static MappedByteBuffer file;
    static Object segment, slice, arena;

    static native long allocate(int count, int size, boolean holes);
    static native long overrun();
    static native void mapAndStartThread();

    static void buffers() throws Exception {
        for (int i = 0; i < 10; i++) CACHE.pages.put(i, ByteBuffer.allocateDirect(100_000));
        for (int i = 0; i < 3; i++) ByteBuffer.allocateDirect(70_000);
        try (RandomAccessFile opened = new RandomAccessFile("mapped", "rw")) {
            file = opened.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 500_000);
        }
        if (Double.parseDouble(System.getProperty("java.specification.version")) < 22) return;
        // By reflection, since this is compiled for Java 8.
        Class<?> arenas = Class.forName("java.lang.foreign.Arena");
        segment = arenas.getMethod("allocate", long.class).invoke(arenas.getMethod("ofShared").invoke(null), 300_000L);
        arena = arenas.getMethod("ofShared").invoke(null);
        for (int i = 0; i < 4; i++) arenas.getMethod("allocate", long.class).invoke(arena, 60_000L);
        slice = Class.forName("java.lang.foreign.MemorySegment").getMethod("asSlice", long.class).invoke(segment, 1000L);
    }

    public static void main(String[] args) throws Exception {
        System.loadLibrary("incidents");
        if (args[0].equals("buffers")) buffers();
        if (args[0].equals("holes")) System.out.println(allocate(100_000, 72, true) + "\n" + allocate(100_000, 1000, true));
        if (args[0].equals("overrun")) System.out.println(overrun());
        if (args[0].equals("neighbours")) mapAndStartThread();
        if (args[0].equals("many")) allocate(10_000_000, 40, false);
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
