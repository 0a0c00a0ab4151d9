// Defines classes in one loader until metaspace runs out, and survives that. With an argument it then has the VM throw that
// many other exceptions, which push the error out of the VM's log of events.
import java.io.*;

public class MetaspaceFiller {
    static class Loader extends ClassLoader {
        void define(String name) throws IOException {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            out.writeInt(0xCAFEBABE);
            out.writeInt(52);
            // The pool: this class, Object, a signature, and the names of 30 abstract methods.
            out.writeShort(36);
            for (int i = 0; i < 2; i++) {
                out.writeByte(1);
                out.writeUTF(i == 0 ? name : "java/lang/Object");
                out.writeByte(7);
                out.writeShort(1 + 2 * i);
            }
            for (int i = 0; i <= 30; i++) {
                out.writeByte(1);
                out.writeUTF(i == 0 ? "()V" : "rule".concat(Integer.toString(i)));
            }
            for (int value : new int[] {0x421, 2, 4, 0, 0, 30}) out.writeShort(value);
            for (int i = 0; i < 30; i++) for (int value : new int[] {0x401, 6 + i, 5, 0}) out.writeShort(value);
            out.writeShort(0);
            defineClass(name, bytes.toByteArray(), 0, bytes.size());
        }
    }

    static final Loader LOADER = new Loader();

    static void throwOthers(int count) {
        for (int i = 0; i < count; i++) {
            try {
                java.lang.reflect.Array.newInstance(int.class, -1);
            } catch (NegativeArraySizeException expected) {
            }
        }
    }

    public static void main(String[] args) throws Exception {
        // All that is needed after the error is loaded before it.
        System.out.println("starting");
        Thread.sleep(1);
        throwOthers(1);
        int others = args.length > 0 ? Integer.parseInt(args[0]) : 0;
        try {
            for (int i = 0; i < 50_000; i++) LOADER.define("Generated".concat(Integer.toString(i)));
        } catch (OutOfMemoryError expected) {
            throwOthers(others);
        }
        System.out.println("ready");
        Thread.sleep(Long.MAX_VALUE);
    }
}
