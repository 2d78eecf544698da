import java.util.function.IntUnaryOperator;

/** For a second, spends its time on calls whose target keeps changing. */
public class Dispatch {
    static final IntUnaryOperator[] CHOICES = {x -> x + 1, x -> x * 3, x -> x ^ 5};
    static long sink;

    static void middle() {
        for (int i = 0; i < 30000; i++) sink += CHOICES[i % 3].applyAsInt(i);
    }

    static void outer() {
        middle();
        sink++;
    }

    public static void main(String[] arguments) {
        for (long end = System.nanoTime() + 1_000_000_000L; System.nanoTime() < end; ) outer();
    }
}
