// Objects whose size depends on each rule of HotSpot's field packing, on injected fields and on @Contended. It also has 8 arrays that
// G1 takes for humongous, and whose regions it fills up with fillers.
import java.lang.invoke.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.LongAdder;

public class Shapes {
  static final List<Object> keep = new ArrayList<>();

  static class Byte1 { byte a; }
  static class FillsHoles extends Byte1 { long b; byte c; Object d; }
  static class Deeper extends FillsHoles { short e; int f; byte g; }
  static class Reference1 { Object a; }
  static class AfterReference extends Reference1 { byte b; Object c; double d; }
  static class AfterThat extends AfterReference { char e; }
  static class Worker extends Thread { int a; byte b; }
  static class Loader extends ClassLoader { byte a; }
  static class Failure extends InternalError { byte a; }

  public static void main(String[] args) throws Exception {
    for (int length = 0; length < 70; length++)
      Collections.addAll(keep, new byte[length], new char[length], new int[length], new long[length], new String[length], new Deeper(),
          new FillsHoles(), new Byte1(), new AfterReference(), new AfterThat());
    for (int i = 0; i < 8; i++) keep.add(new byte[600_000]);
    Collections.addAll(keep, new Worker(), new Loader(), new Failure(), new MutableCallSite(MethodType.methodType(void.class)),
        new Exchanger<String>(), new LongAdder(), Shapes.class.getDeclaredFields());
    ForkJoinPool pool = new ForkJoinPool(1);
    pool.submit(() -> new CountDownLatch(1).await(1, TimeUnit.DAYS));
    keep.add(pool);
    System.out.println("ready");
    System.in.read();
  }
}
