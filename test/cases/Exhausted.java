// The thread "importer" fills the heap with orders until it throws an OutOfMemoryError. They are in a static map or, with the
// argument "local", in a list that only a frame holds. With "class-value", only a ClassValue holds them.
import java.util.*;

public class Exhausted {
  static final Map<Integer, Order> orders = new HashMap<>();
  static final ClassValue<Link> byClass = new ClassValue<Link>() {
    protected Link computeValue(Class<?> type) { return new Link(); }
  };

  static class Order { final byte[] payload = new byte[200]; }
  static class Link { Order order; Link next; }

  // The chain is touched only after the last allocation, so that no frame holds it when the error is thrown.
  static void chain(Order order) {
    Link link = new Link();
    link.order = order;
    Link head = byClass.get(Order.class);
    link.next = head.next;
    head.next = link;
  }

  static void load(String mode) {
    List<Order> batch = new LinkedList<>();
    for (int id = 0; ; id++) {
      Order order = new Order();
      if (mode.equals("local")) batch.add(order);
      else if (mode.equals("class-value")) chain(order);
      else orders.put(id, order);
    }
  }

  public static void main(String[] args) throws InterruptedException {
    Thread importer = new Thread(() -> load(args[0]), "importer");
    importer.start();
    // A main thread that ends allocates a Thread, and on a busy machine may be the one that meets the full heap.
    importer.join();
  }
}
