import jason.asSyntax.ASSyntax;
import jason.asSyntax.Literal;
import jason.infra.local.LocalRuntimeServices;
import jason.infra.local.RunLocalMAS;
import jason.runtime.RuntimeServicesFactory;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.CountDownLatch;

/**
 * Runs a Jason project once for each line of input, with new agents but in the same JVM, which stays warm.
 * After an empty line the agents run until `.stopMAS`. After any other, they run until each believes that line.
 */
public class WarmJason {
    public static void main(String[] arguments) throws Exception {
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            new Project().run(arguments, line);
            System.out.println("stopped");
        }
        System.exit(0);
    }

    static class Project extends RunLocalMAS {
        private final CountDownLatch stopped = new CountDownLatch(1);

        void run(String[] arguments, String belief) throws Exception {
            runner = this;
            RuntimeServicesFactory.set(new LocalRuntimeServices(this));
            init(arguments);
            if (!belief.isEmpty()) System.out.println("start");
            create();
            start();
            if (belief.isEmpty()) stopped.await();
            else System.out.println("result " + awaitBelievers(ASSyntax.parseLiteral(belief)));
            stopAgs(0);
        }

        private int awaitBelievers(Literal belief) throws InterruptedException {
            int count = 0;
            for (var agent : getAgs().values()) {
                while (agent.getTS().getAg().getBB().contains(belief) == null) Thread.sleep(1);
                count++;
            }
            return count;
        }

        /** What `.stopMAS` calls. Jason's own would end the JVM. */
        @Override
        public void finish(int deadline, boolean stopJVM, int exitValue) {
            stopped.countDown();
        }
    }
}
