// Allocates 50,000 items, then 50,000 more after each line of input, so that a test can move it between processors.
public class OnEachProcessor {
    static class Item { Item next; }

    static Item head;

    public static void main(String[] args) throws Exception {
        do {
            for (int i = 0; i < 50_000; i++) {
                Item item = new Item();
                item.next = head;
                head = item;
            }
            System.out.println("ready");
        } while (System.in.read() >= 0);
    }
}
