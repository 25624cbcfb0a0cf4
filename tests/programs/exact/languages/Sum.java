/** Hot enough to be compiled, and then to meet a null in compiled code. */
public class Sum {
    static int length(String text) {
        try {
            return text.length();
        } catch (NullPointerException error) {
            return -1;
        }
    }

    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 1; i < 3000000; i++)
            sum += length(i % 1000000 == 0 ? null : "n" + i % 100);
        System.out.println(sum);
    }
}
