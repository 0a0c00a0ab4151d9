// The thread "importer" fills the heap with orders until it throws an OutOfMemoryError. They are in a static map or, with the
// argument "local", in a list that only a frame holds. With "class-value", only a ClassValue holds them.
import java.util.*;

public class Exhausted {
  static final Map<Integer, Order> orders = new HashMap<>();
  static final ClassValue<List<Order>> byClass = new ClassValue<List<Order>>() {
    protected List<Order> computeValue(Class<?> type) { return new LinkedList<>(); }
  };

  static class Order { final byte[] payload = new byte[200]; }

  static void load(String mode) {
    List<Order> batch = new LinkedList<>();
    for (int id = 0; ; id++) {
      Order order = new Order();
      if (mode.equals("local")) batch.add(order);
      else if (mode.equals("class-value")) byClass.get(Order.class).add(order);
      else orders.put(id, order);
    }
  }

  public static void main(String[] args) {
    new Thread(() -> load(args[0]), "importer").start();
  }
}
