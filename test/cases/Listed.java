// The thread "sleeper" rests under a compiled method that has an inlined call and an embedded object. The tests know the lines.
public class Listed {
  static class Constant { }

  static final Constant CONSTANT = new Constant();
  static volatile Object sink;
  static volatile long millis;

  static void rest(Object argument) throws InterruptedException {
    sink = argument;
    Thread.sleep(millis);
  }

  // Each call is on a line of its own.
  static void inner() throws InterruptedException {
    rest(CONSTANT);
  }

  static void outer() throws InterruptedException {
    inner();
  }

  public static void main(String[] args) throws Exception {
    Thread sleeper = new Thread(() -> {
      try {
        for (int i = 0; i < 50_000; i++) outer();
        millis = Long.MAX_VALUE;
        outer();
      } catch (InterruptedException e) { }
    }, "sleeper");
    sleeper.start();
    while (millis == 0 || sleeper.getState() != Thread.State.TIMED_WAITING) Thread.sleep(10);
    System.out.println("ready");
  }
}
