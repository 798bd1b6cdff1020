// Java with a known answer.
//   Split split SECONDS    heavy, medium and light take 60%, 30% and 10% of the time under `round`
//   Split native SECONDS   compresses with zlib, through JNI, under `squeeze`
//   Split deep SECONDS     works 300 calls deep
//   Split nap SECONDS      sleeps under `rest`, and has a thread that waits for ever under `waitForEver`
// The seconds of work are of CPU time. It prints "ready" first. Tests find lines by the comments on them.
import java.lang.management.ManagementFactory;
import java.util.function.LongSupplier;
import java.util.zip.Deflater;

public class Split {
  // Fewer keep a round short in the interpreter, so that the machine's changes of speed even out.
  static final long TURNS = Long.getLong("turns", 1000);
  static long sink = 1;

  static long spin(long seed, long turns) {
    for (long turn = 0; turn < turns; turn++) seed = seed * 6364136223846793005L + (seed >>> 29); // spins
    return seed;
  }

  static long heavy(long seed) {
    for (int part = 0; part < 6000; part++) seed = spin(seed, TURNS); // calls spin
    return seed;
  }

  static long medium(long seed) {
    for (int part = 0; part < 3000; part++) seed = spin(seed, TURNS);
    return seed;
  }

  static long light(long seed) {
    for (int part = 0; part < 1000; part++) seed = spin(seed, TURNS);
    return seed;
  }

  static void round() {
    sink = heavy(sink); // calls heavy
    sink = medium(sink);
    sink = light(sink);
  }

  static long descend(int depth) {
    return depth == 0 ? spin(sink, 100000) : descend(depth - 1) + 1;
  }

  static void squeeze(byte[] data) {
    Deflater deflater = new Deflater(9);
    deflater.setInput(data);
    deflater.finish();
    sink += deflater.deflate(new byte[data.length]);
    deflater.end();
  }

  static void rest() throws InterruptedException {
    Thread.sleep(20);
  }

  static synchronized void waitForEver() {
    try {
      Split.class.wait();
    } catch (InterruptedException stopped) {
      return;
    }
  }

  public static void main(String[] arguments) throws InterruptedException {
    byte[] data = new byte[200000];
    for (int index = 0; index < data.length; index++) data[index] = (byte) (spin(index, 3) >>> 61);
    Thread waiter = new Thread(Split::waitForEver);
    waiter.setDaemon(true);
    waiter.start();
    while (waiter.getState() != Thread.State.WAITING) Thread.sleep(1);
    LongSupplier clock =
        arguments[0].equals("nap") ? System::nanoTime : ManagementFactory.getThreadMXBean()::getCurrentThreadCpuTime;
    System.out.println("ready");
    long end = clock.getAsLong() + (long) (1e9 * Double.parseDouble(arguments[1]));
    while (clock.getAsLong() < end) {
      switch (arguments[0]) {
        case "split" -> round();
        case "native" -> squeeze(data);
        case "deep" -> sink += descend(300);
        default -> rest();
      }
    }
  }
}
