import java.io.*;
import java.util.*;

/** Defines classes at run time, to put chosen symbols and unloadable classes into the JVM. */
class ClassFiles extends ClassLoader {
    /** 2^pairs names with one hash code: "Aa" and "BB" hash alike. */
    static List<String> colliding(int pairs) {
        List<String> names = new ArrayList<>();
        for (int bits = 0; bits < 1 << pairs; bits++) {
            StringBuilder name = new StringBuilder();
            for (int i = 0; i < pairs; i++) name.append((bits >> i & 1) == 0 ? "Aa" : "BB");
            names.add(name.toString());
        }
        return names;
    }

    /** Overfills one bucket of the symbol table, then brings the safepoints at which the JVM rehashes it. */
    static void collide(List<Object> keep) throws Exception {
        for (int round = 0; round < 4; round++) {
            keep.add(define("Colliding" + round, colliding(9)));
            System.gc();
            Thread.sleep(100);
        }
    }

    static Class<?> define(String name, List<String> fields) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeInt(0xcafebabe);
        out.writeInt(52);
        out.writeShort(6 + fields.size());
        for (String text : Arrays.asList(name, "java/lang/Object", "I")) utf8(out, text);
        for (int index : new int[] { 1, 2 }) { out.writeByte(7); out.writeShort(index); }
        for (String field : fields) utf8(out, field);
        shorts(out, 1, 4, 5, 0, fields.size());
        for (int i = 0; i < fields.size(); i++) shorts(out, 1, 6 + i, 3, 0);
        shorts(out, 0, 0);
        return new ClassFiles().defineClass(name, bytes.toByteArray(), 0, bytes.size());
    }

    static Class<?> reload(Class<?> original) throws IOException {
        byte[] bytes = read(original);
        return new ClassFiles().defineClass(original.getName(), bytes, 0, bytes.length);
    }

    static byte[] read(Class<?> type) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (InputStream in = getSystemResourceAsStream(type.getName() + ".class")) {
            for (int b; (b = in.read()) >= 0; ) bytes.write(b);
        }
        return bytes.toByteArray();
    }

    private static void utf8(DataOutputStream out, String text) throws IOException {
        out.writeByte(1);
        out.writeUTF(text);
    }

    private static void shorts(DataOutputStream out, int... values) throws IOException {
        for (int value : values) out.writeShort(value);
    }
}
