// All that is asked of an emulated machine, in one JVM, since each is slow to start. It prints "ready" with a known heap and a deadlock.
// The line "busy" starts threads that call small compiled methods, and "crash" ends it in native code, as DeepNativeCrash does.
import java.io.*;
import java.util.*;

public class Emulated {
  static class Kept { Kept next; }
  static class Dropped { }
  static class OnStack { int value = 1; }
  static class Constant { int value = 2; }

  static final Constant CONSTANT = new Constant();
  static final Object left = new Object(), right = new Object();
  static Kept kept;
  static volatile Object sink;
  static volatile int total;

  static int leaf(int value) { sink = CONSTANT; return value * 31 + 7; }
  static int inner(int value) { return leaf(value) + leaf(value + 1); }
  static int outer(int value, OnStack held) { return inner(value) + held.value; }
  static int round(OnStack held) { int sum = 0; for (int i = 0; i < 100; i++) sum += outer(i, held); return sum; }
  static void spin() { for (OnStack held = new OnStack(); ; ) total = round(held); }

  static void lock(Object first, Object second) {
    synchronized (first) {
      try { Thread.sleep(1000); } catch (InterruptedException e) { return; }
      synchronized (second) { total++; }
    }
  }

  static Thread start(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.start();
    return thread;
  }

  public static void main(String[] args) throws Exception {
    for (int i = 0; i < 5000; i++) { Kept link = new Kept(); link.next = kept; kept = link; sink = new Dropped(); }
    for (int i = 0; i < 300; i++) total = round(new OnStack());
    Thread one = start("one", () -> lock(left, right)), other = start("other", () -> lock(right, left));
    while (one.getState() != Thread.State.BLOCKED || other.getState() != Thread.State.BLOCKED) Thread.sleep(50);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    System.out.println("ready");
    for (String line; (line = input.readLine()) != null; System.out.println("done")) {
      if (line.equals("crash")) DeepNativeCrash.main(args);
      for (int i = 0; i < 12; i++) start("busy", Emulated::spin);
      Thread.sleep(1000);
    }
  }
}
