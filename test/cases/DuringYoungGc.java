// 200,000 live nodes in 1,000 chains that an old array holds. Nodes are replaced for ever, so each young collection copies many.
public class DuringYoungGc {
    static class Node { Node next; }

    static final Node[] chains = new Node[1000];
    static final Object[] old = { "held" };
    static volatile Object garbage;

    public static void main(String[] args) {
        System.gc();
        for (int i = 0; i < 200_000; i++) {
            Node node = new Node();
            node.next = chains[i % 1000];
            chains[i % 1000] = node;
        }
        System.out.println("ready");
        for (int i = 0; ; i = (i + 1) % 1000) {
            chains[i] = renewed(chains[i]);
            garbage = new byte[20_000];
        }
    }

    /** Replaces one node at a time, so that the count is never off by more than one. */
    static Node renewed(Node head) {
        for (Node node = head; node.next != null; node = node.next) {
            Node fresh = new Node(), replaced = node.next;
            fresh.next = replaced.next;
            node.next = fresh;
            replaced.next = null; // or a stale word on the stack would hold a whole chain of them
        }
        return head;
    }
}
