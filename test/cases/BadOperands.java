// Crashes in the instruction that the argument names. See BadOperands.c.
public class BadOperands {
  static native void crash(String how);

  public static void main(String[] args) {
    System.loadLibrary("BadOperands");
    crash(args[0]);
  }
}
