import static jason.asSyntax.ASSyntax.createLiteral;
import static jason.asSyntax.ASSyntax.createNumber;

import jason.NoValueException;
import jason.asSyntax.Literal;
import jason.asSyntax.NumberTerm;
import jason.asSyntax.Structure;
import jason.environment.Environment;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The world of litter.asl, for Jason. It is the same as park.py. */
public class Park extends Environment {
    private static final int SIDE = 12, SIGHT = 3, LIFETIME = 60, FULL_CHARGE = 80;

    private record Piece(int x, int y, Literal percept) {}

    private final Map<Integer, Piece> litter = new LinkedHashMap<>();
    private int random = 1, x = SIDE / 2, y = SIDE / 2, charge = FULL_CHARGE, step, load, binned;
    private List<Literal> unseen;

    /** Null tells Jason that nothing has changed. Its own `addPercept` would search a list for each percept. */
    @Override
    public Collection<Literal> getPercepts(String agent) {
        var view = unseen;
        unseen = null;
        return view;
    }

    /** On the agent's thread. Jason's own hands each action to another thread, which is slower. */
    @Override
    public void scheduleAction(String agent, Structure action, Object call) {
        getEnvironmentInfraTier().actionExecuted(agent, action, executeAction(agent, action), call);
    }

    @Override
    public boolean executeAction(String agent, Structure action) {
        switch (action.getFunctor()) {
            case "switch_on" -> look();
            case "switch_off" -> unseen = List.of(percept("binned", binned));
            case "move" -> {
                x += argument(action, 0);
                y += argument(action, 1);
                advance();
            }
            case "pick" -> {
                if (litter.remove(argument(action, 0)) == null) return false;
                load++;
                advance();
            }
            case "dock" -> {
                binned += load;
                load = 0;
                charge = FULL_CHARGE;
                advance();
            }
            default -> {
                return false;
            }
        }
        return true;
    }

    private void advance() {
        step++;
        charge--;
        litter.remove(step - LIFETIME);
        if (step % 2 == 0) {
            random = random * 75 % 65537;
            int cell = random % (SIDE * SIDE), column = cell / SIDE, row = cell % SIDE;
            litter.put(step, new Piece(column, row, percept("litter", step, column, row)));
        }
        look();
    }

    private void look() {
        unseen = new ArrayList<>();
        for (var piece : litter.values()) {
            if (Math.abs(piece.x - x) <= SIGHT && Math.abs(piece.y - y) <= SIGHT) unseen.add(piece.percept);
        }
        unseen.add(percept("at", x, y));
        unseen.add(percept("charge", charge));
        unseen.add(percept("load", load));
        unseen.add(percept("step", step));
    }

    private static Literal percept(String name, int... values) {
        var literal = createLiteral(name);
        for (int value : values) literal.addTerm(createNumber(value));
        return literal;
    }

    private static int argument(Structure action, int place) {
        try {
            return (int) ((NumberTerm) action.getTerm(place)).solve();
        } catch (NoValueException error) {
            throw new IllegalArgumentException(action.toString(), error);
        }
    }
}
