// Known answers for everyday questions: orders that share their attachments in pairs, and threads that run, read, select and rest.
import java.lang.invoke.*;
import java.net.*;
import java.nio.channels.Selector;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

public class Daily {
  static class Order { int id; byte[] attachment; }
  static class Folder { List<Object> children = new ArrayList<>(); }

  static final List<Order> orders = new ArrayList<>();
  static final List<Integer> linked = new LinkedList<>();
  static final Map<String, Object> values = new TreeMap<>();
  static final Folder tree = new Folder();
  static Object favourite;
  static byte[] packet = new byte[4096];
  static volatile long spins;

  static void rest(Object ignored) { for (;;) LockSupport.park(); }

  static void through(MethodHandle handle) {
    try { handle.invoke("a"); } catch (Throwable e) { throw new IllegalStateException(e); }
  }

  static void start(String name, Callable<Object> work) {
    Thread thread = new Thread(new FutureTask<>(work), name);
    thread.setDaemon(true);
    thread.start();
  }

  static void fill() {
    for (int id = 0; id < 100; id++) {
      Order order = new Order();
      order.id = id;
      order.attachment = id % 2 == 0 ? new byte[10_000] : orders.get(id - 1).attachment;
      orders.add(order);
    }
    favourite = orders.get(7);
    for (int each = 0; each < 70_000; each++) linked.add(each);
    values.put("long", String.join("", Collections.nCopies(100, "0123456789")));
    values.put("arrays", Arrays.asList(new byte[3], new int[2][2]));
    values.put("lookalike", "[B");
    // The text is put together here, so that only the packet has it.
    byte[] text = new StringBuilder("eldeen").reverse().toString().getBytes(StandardCharsets.US_ASCII);
    System.arraycopy(text, 0, packet, 2000, text.length);
    Folder folder = tree;
    for (int depth = 0; depth < 12; depth++) Collections.addAll(folder.children, new StringJoiner(""), folder = new Folder());
  }

  public static void main(String[] args) throws Exception {
    fill();
    ServerSocket server = new ServerSocket(0, 5, InetAddress.getLoopbackAddress());
    Socket client = new Socket(server.getInetAddress(), server.getLocalPort());
    values.put("peer", server.accept());
    start("reader", () -> client.getInputStream().read());
    start("acceptor", () -> server.accept());
    start("selector", () -> Selector.open().select());
    start("spinner", () -> { for (long end = System.nanoTime() + 120_000_000_000L; System.nanoTime() < end; ) for (int i = 0; i < 100_000; i++) spins++; return null; });
    MethodHandle direct = MethodHandles.lookup().findStatic(Daily.class, "rest", MethodType.methodType(void.class, Object.class));
    for (MethodHandle handle : Arrays.asList(direct, MethodHandles.filterArguments(direct, 0, MethodHandles.identity(Object.class)), MethodHandles.dropArguments(direct.bindTo("b"), 0, Object.class)))
      start("handler", () -> { through(handle); return null; });
    try {
      for (int i = 0; i < 3; i++) values.put("virtual " + i, Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, (Runnable) () -> rest(null)));
    } catch (ReflectiveOperationException e) {
      // Before 21 there are none.
    }
    Thread.sleep(700);
    System.out.println("ready");
    System.in.read();
  }
}
