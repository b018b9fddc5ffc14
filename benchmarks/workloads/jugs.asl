size(200).
// `size` puzzles of measuring water with two jugs, each solved by a search in breadth. Some have no solution.
// Result: the number of pourings in the shortest solutions, less one for each puzzle that has none.
next(s(A, B), s(Full, B), fill_first) :- jugs(Full, _) & A < Full.
next(s(A, B), s(A, Full), fill_second) :- jugs(_, Full) & B < Full.
next(s(A, B), s(0, B), empty_first) :- A > 0.
next(s(A, B), s(A, 0), empty_second) :- B > 0.
next(s(A, B), s(C, D), pour_right) :- jugs(_, Full) & Amount = math.min(A, Full - B) & C = A - Amount & D = B + Amount.
next(s(A, B), s(C, D), pour_left) :- jugs(Full, _) & Amount = math.min(B, Full - A) & C = A + Amount & D = B - Amount.
measures(s(A, B), Wanted) :- A == Wanted | B == Wanted.

!main.
+!main <- .print(start); !puzzles(0, 0).
+!puzzles(N, Sum) : size(N) <- .print("result ", Sum); .stopMAS.
+!puzzles(N, Sum) <-
    -+jugs(N mod 4 + 3, N mod 5 + 7);
    .abolish(seen(_));
    +seen(s(0, 0));
    !solve(N mod 6 + 1, Length);
    !puzzles(N + 1, Sum + Length).

+!solve(Wanted, Length) <- !search([path(s(0, 0), [])], Wanted, Moves); .length(Moves, Length).
-!solve(Wanted, Length)[error(no_applicable)] <- Length = -1.

+!search([path(State, Moves) | _], Wanted, Solution) : measures(State, Wanted) <- .reverse(Moves, Solution).
+!search([path(State, Moves) | Open], Wanted, Solution) <-
    .findall(path(New, [Move | Moves]), next(State, New, Move) & not seen(New), Found);
    for (.member(path(Reached, _), Found)) { +seen(Reached) };
    .concat(Open, Found, Queue);
    !search(Queue, Wanted, Solution).
