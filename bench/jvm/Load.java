import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Does one round of the workload that each line of input names, and answers with its nanoseconds.
 * So several JVMs can be warm at once and take turns.
 */
public class Load {
    static final int THREADS = 4;
    static final Map<Integer, List<int[]>> shared = new HashMap<>();
    static volatile Object sink;

    /** Each step allocates about 500 bytes and takes the one lock; some of the bytes live on. */
    static void step(int number) {
        List<int[]> order = new ArrayList<>();
        for (int line = 0; line < 4; line++)
            order.add(new int[8 + (number + line) % 32]);
        synchronized (shared) {
            shared.put(number * 31 & 0x3FFF, order);
        }
    }

    static void allocateAndLock(int steps) throws InterruptedException {
        Thread[] threads = new Thread[THREADS];
        for (int i = 0; i < THREADS; i++) {
            threads[i] = new Thread(() -> {
                for (int number = 0; number < steps; number++)
                    step(number);
            });
            threads[i].start();
        }
        for (Thread thread : threads)
            thread.join();
    }

    static void refuse(int number) {
        throw new IllegalStateException("refused");
    }

    static void throwAndCatch(int count) {
        for (int number = 0; number < count; number++) {
            try {
                refuse(number);
            } catch (IllegalStateException expected) {
                sink = expected;
            }
        }
    }

    /** Lines are "lock STEPS" or "throw COUNT". */
    public static void main(String[] unused) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            String[] words = line.split(" ");
            int count = Integer.parseInt(words[1]);
            long start = System.nanoTime();
            if (words[0].equals("lock"))
                allocateAndLock(count);
            else
                throwAndCatch(count);
            System.out.println(System.nanoTime() - start);
        }
    }
}
