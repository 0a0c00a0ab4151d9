// A thread that never stops running Java code holds a list of a million nodes in a local. Each node lies before the one
// that refers to it.
public class RunningList {
    static final class Node { Node next; }

    static volatile boolean isDone;

    public static void main(String[] args) {
        Node head = null;
        for (int i = 0; i < 1_000_000; i++) {
            Node node = new Node();
            node.next = head;
            head = node;
        }
        System.out.println("ready");
        while (!isDone) {}
        System.out.println(head);
    }
}
