// Fills the heap with arrays that are never written, until it runs out.
import java.util.*;

public class ZeroedHeap {
    static final List<long[]> KEPT = new ArrayList<>();

    public static void main(String[] args) {
        while (true) KEPT.add(new long[16_000]);
    }
}
