// A healthy program. A worker takes a ring of nodes from a mailbox and walks it in compiled code, so that only a register
// holds the ring. The main thread keeps allocating, unless -Dgarbage=0 says that nothing would collect it.
public class InRegister {
    static final class Node {
        Node next;
        long number;
    }

    static volatile Node mailbox;
    static volatile boolean isDone;
    static volatile Object garbage;
    static volatile long total;

    static void post(int size) {
        Node first = new Node(), head = first;
        for (int i = 1; i < size; i++) {
            Node node = new Node();
            node.next = head;
            node.number = i;
            head = node;
        }
        first.next = head;
        mailbox = head;
    }

    static long work(long steps) {
        long sum = 0;
        Node node = mailbox;
        mailbox = null;
        for (; steps-- > 0 && !isDone; node = node.next) sum += node.number;
        return sum;
    }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 30_000; i++) {
            post(10);
            total = work(100);
            if (i % 1000 == 0) Thread.sleep(30);
        }
        post(100_000);
        System.gc();
        new Thread(() -> total = work(Long.MAX_VALUE), "worker").start();
        for (int round = 0; ; round++) {
            for (int i = 0; i < Integer.getInteger("garbage", 100); i++) garbage = new byte[1000];
            Thread.sleep(10);
            if (round == 50) System.out.println("ready");
        }
    }
}
