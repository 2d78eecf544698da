/** Spins in JIT code until it is ended, and says "ready" once it has warmed up. */
public class Spin {
    static volatile long sink;

    static void inner() {
        for (int i = 0; i < 20000; i++) sink += i;
    }

    static void outer() {
        inner();
        sink++;
    }

    public static void main(String[] arguments) {
        for (int round = 0; ; round++) {
            outer();
            if (round == 1000) System.out.println("ready");
        }
    }
}
