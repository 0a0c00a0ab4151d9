import java.io.File;
import java.io.FileOutputStream;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.List;

// Holds descriptors of each kind, all on loopback, and prints the ports of the server and of its first client.
// One thread spins, and one worked for 300 ms before it went to sleep.
public class OpenFiles {
    static final List<Object> held = new ArrayList<>();
    static volatile long turns;

    public static void main(String[] args) throws Exception {
        InetAddress loopback = InetAddress.getByName("127.0.0.1");
        ServerSocket server = new ServerSocket(0, 50, loopback);
        Socket client = new Socket(loopback, server.getLocalPort());
        held.add(server.accept());
        client.getOutputStream().write(new byte[1234]);
        for (int i = 0; i < 2; i++) held.add(new Socket(loopback, server.getLocalPort()));
        held.add(new DatagramSocket(0, loopback));
        held.add(Selector.open());
        held.add(java.nio.channels.SocketChannel.open());
        held.add(new FileOutputStream("gone"));
        new File("gone").delete();
        held.add(new FileOutputStream("odd\n\033[31m name"));
        held.add(server);
        held.add(client);

        Thread rested = new Thread(() -> {
            while (java.lang.management.ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < 300_000_000) turns++;
            while (true) java.util.concurrent.locks.LockSupport.park();
        }, "rested");
        rested.start();
        while (rested.getState() != Thread.State.WAITING) Thread.sleep(10);
        new Thread(() -> {
            while (true) turns++;
        }, "spinner").start();
        System.out.println(server.getLocalPort() + " " + client.getLocalPort());
        System.out.println("ready");
    }
}
