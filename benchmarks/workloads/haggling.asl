size(300).
// Run as 2 copies named ag1 and ag2. They share out four lots, `size` times. Each in turn offers the split that is
// next best for itself, until one is offered as much as it would ask for next. Result: the worth of ag1's shares.
lots([barn, field, mill, pond]).
partner(ag1, ag2). partner(ag2, ag1).
taste(ag1, 3). taste(ag2, 5).
gained(0).

subset([], []).
subset([Lot | Lots], [Lot | Chosen]) :- subset(Lots, Chosen).
subset([_ | Lots], Chosen) :- subset(Lots, Chosen).
worth([], 0).
worth([Lot | Lots], Total) :- value(Lot, Value) & worth(Lots, Rest) & Total = Value + Rest.
other(Agent) :- .my_name(Me) & partner(Me, Agent).
left_over(Claim, Share) :- lots(Lots) & .difference(Lots, Claim, Share).

!main.
+!main : .my_name(ag1) <- .print(start); !open(0).
+!main.
+!open(Deal) : size(Deal) & gained(Sum) <- .print("result ", Sum); .stopMAS.
+!open(Deal) <- !prepare(Deal); !propose(Deal).

+!prepare(Deal) : ranking(_)[deal(Deal)].
+!prepare(Deal) : .my_name(Me) & taste(Me, Taste) & lots(Lots) <-
    .abolish(value(_, _));
    for (.nth(Place, Lots, Lot)) { +value(Lot, (Deal * Taste + Place * Place * Taste + Place) mod 9 + 1) };
    // The code of a claim tells apart those of equal worth.
    .findall(option(Worth, Code, Claim), subset(Lots, Claim) & worth(Claim, Worth) & code(Claim, Code), Options);
    .sort(Options, Rising);
    .reverse(Rising, Falling);
    .abolish(ranking(_));
    +ranking(Falling)[deal(Deal)].
code([], 0).
code([Lot | Lots], Code) :- lots(All) & .nth(Place, All, Lot) & code(Lots, Rest) & Code = Rest + 2 ** Place.

+!propose(Deal) : ranking([option(_, _, Claim) | Rest]) & other(Agent) <-
    .abolish(ranking(_));
    +ranking(Rest)[deal(Deal)];
    .send(Agent, achieve, consider(Deal, Claim)).
+!consider(Deal, Claim)[source(Agent)] <- !prepare(Deal); !accept(Deal, Claim, Agent).
+!accept(Deal, Claim, Agent) : left_over(Claim, Share) & worth(Share, Worth) <-
    ?ranking([option(Hoped, _, _) | _]);
    Worth >= Hoped;
    !settle(Deal, Share, Claim, Agent).
-!accept(Deal, Claim, Agent) <- !propose(Deal).
+!settle(Deal, Mine, Theirs, Agent) : .my_name(ag1) <- !!close(Deal, Mine).
+!settle(Deal, Mine, Theirs, Agent) <- .send(Agent, tell, agreed(Deal, Theirs)).
+agreed(Deal, Share)[source(Agent)] <- -agreed(Deal, Share)[source(Agent)]; !!close(Deal, Share).
+!close(Deal, Share) : worth(Share, Worth) & gained(Sum) <- -+gained(Sum + Worth); !open(Deal + 1).
