import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** As many objects as its argument says, of mixed kinds and sizes. One in five has a second holder, which is chosen at random. */
public class Mesh {
  static class Link {
    Object next, other;
    long x;
  }

  static class Wider extends Link {
    int y;
  }

  static class Widest extends Link {
    Object unused;
    long z, w;
  }

  static class Box {
    Object next;
  }

  static Object[] heads;

  /** Chains of up to 8 objects, each of which ends in an array. */
  static Object[] chains(int count) {
    SplittableRandom random = new SplittableRandom(1);
    Object[] all = new Object[count];
    List<Object> firsts = new ArrayList<>();
    for (int made = 0; made < count; ) {
      Object head = all[made++] = new byte[random.nextInt(40)];
      for (int left = random.nextInt(8); left > 0 && made < count; left--) {
        int kind = random.nextInt(4);
        if (kind == 3) {
          Box box = new Box();
          box.next = head;
          head = box;
        } else {
          Link link = kind == 0 ? new Link() : kind == 1 ? new Wider() : new Widest();
          link.next = head;
          if (random.nextInt(3) == 0) link.other = all[random.nextInt(made)];
          head = link;
        }
        all[made++] = head;
      }
      firsts.add(head);
    }
    return firsts.toArray();
  }

  public static void main(String[] args) throws Exception {
    heads = chains(Integer.parseInt(args[0]));
    System.gc();
    System.out.println("ready");
    System.in.read();
  }
}
