import java.lang.management.ManagementFactory;
import javax.management.ObjectName;

/** Has the JVM write its perf map between two loops, and prints the map's path. */
public class Twice {
    static long value = 3;

    static void early() {
        for (int i = 0; i < 1000; i++) value = value * value + 1;
    }

    static void late() {
        for (int i = 0; i < 1000; i++) value = value * value + 2;
    }

    public static void main(String[] words) throws Exception {
        System.out.println("/tmp/perf-" + ProcessHandle.current().pid() + ".map");
        for (int i = 0; i < 100000; i++) early();
        ManagementFactory.getPlatformMBeanServer().invoke(
            new ObjectName("com.sun.management:type=DiagnosticCommand"), "compilerPerfmap", null, null);
        for (int i = 0; i < 600000; i++) late();
    }
}
