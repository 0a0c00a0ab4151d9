// Maps as many small files as the argument says, under long paths, as a search server does.
import java.nio.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;

public class ManyMappings {
    static final List<MappedByteBuffer> KEPT = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        Path folder = Files.createDirectories(Paths.get(String.join("/", Collections.nCopies(20, "indices-of-a-large-search-server"))));
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            Path path = Files.write(folder.resolve("segment-" + i), new byte[] {1});
            try (FileChannel channel = FileChannel.open(path)) {
                KEPT.add(channel.map(FileChannel.MapMode.READ_ONLY, 0, 1));
            }
        }
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
