size(300).
// An arm rearranges eight blocks `size` times, into towers that change from one time to the next.
// Result: the number of moves.
on(a, table). on(b, a). on(c, b). on(d, table). on(e, d). on(f, table). on(g, f). on(h, g).
blocks([a, b, c, d, e, f, g, h]).
moves(0).

free(table).
free(Block) :- not on(_, Block).
stands([Block]) :- on(Block, table).
stands([Upper, Lower | Rest]) :- on(Upper, Lower) & stands([Lower | Rest]).
split(0, List, [], List).
split(N, [First | Rest], [First | Front], Back) :- N > 0 & split(N - 1, Rest, Front, Back).

!main.
+!main <- .print(start); !rounds(0).
+!rounds(Round) : size(Round) & moves(Count) <- .print("result ", Count); .stopMAS.
+!rounds(Round) : blocks(Blocks) <-
    .findall(key(Key, Block), .nth(Place, Blocks, Block) & Key = ((Place + 1) * (Round mod 10 + 1) + Round) mod 11, Keyed);
    .sort(Keyed, Sorted);
    .findall(Block, .member(key(_, Block), Sorted), Order);
    ?split(Round mod 5 + 2, Order, Left, Right);
    !build([Left, Right]);
    !rounds(Round + 1).

+!build([]).
+!build([Tower | Towers]) <- !tower(Tower); !build(Towers).
+!tower(Tower) : stands(Tower).
+!tower([Block]) <- !put(Block, table).
+!tower([Upper, Lower | Rest]) <- !tower([Lower | Rest]); !put(Upper, Lower).
+!put(Block, Place) : on(Block, Place).
+!put(Block, Place) <- !uncover(Block); !uncover(Place); !move(Block, Place).
+!uncover(Place) : free(Place).
+!uncover(Block) : on(Above, Block) <- !uncover(Above); !move(Above, table).
+!move(Block, Place) : on(Block, Old) & moves(Count) <- -on(Block, Old); +on(Block, Place); -+moves(Count + 1).
