import java.io.File;
import java.util.List;
import org.graalvm.visualvm.lib.jfluid.heap.*;

/** Prints what VisualVM's reader finds in a dump of the workload, as lines of a key, a tab and a value. */
public class ReadHprof {
    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        for (JavaClass type : heap.getAllClasses()) print("count " + type.getName(), type.getInstancesCount());
        JavaClass workload = heap.getJavaClassByName("Workload");
        Instance sample = (Instance) workload.getValueOfStaticField("sample");
        for (FieldValue value : sample.getFieldValues()) if (!(value instanceof ObjectFieldValue)) print(value.getField().getName(), value.getValue());
        print("boxed", ((Instance) sample.getValueOfField("boxed")).getValueOfField("value"));
        print("text", ((PrimitiveArrayInstance) ((Instance) sample.getValueOfField("text")).getValueOfField("value")).getValues());
        List<String> longs = ((PrimitiveArrayInstance) workload.getValueOfStaticField("humongous")).getValues();
        print("humongous", longs.size() + " " + longs.get(longs.size() - 1));
        print("wide", ((ObjectArrayInstance) workload.getValueOfStaticField("wide")).getValues().get(299_000).getJavaClass().getName());
        Instance local = heap.getJavaClassByName("Workload$OnlyLocal").getInstances().get(0);
        JavaFrameGCRoot root = (JavaFrameGCRoot) heap.getGCRoots(local).iterator().next();
        StackTraceElement frame = root.getThreadGCRoot().getStackTrace()[root.getFrameNumber()];
        print("local", frame.getClassName() + "." + frame.getMethodName() + " " + frame.getFileName());
        print("reachable", sample.getNearestGCRootPointer() != null);
    }

    static void print(String key, Object value) { System.out.println(key + "\t" + value); }
}
