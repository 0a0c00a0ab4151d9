import java.io.File;
import org.graalvm.visualvm.lib.jfluid.heap.*;

/** The benchmark's peer: VisualVM's reader prints a dump's histogram, or the objects that retain most. */
public class RankHprof {
    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        if (args[1].equals("histo"))
            for (JavaClass type : heap.getAllClasses()) System.out.println(type.getName() + " " + type.getInstancesCount() + " " + type.getAllInstancesSize());
        else
            for (Instance object : heap.getBiggestObjectsByRetainedSize(20)) System.out.println(object.getJavaClass().getName() + " " + object.getRetainedSize());
    }
}
