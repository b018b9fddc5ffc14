size(5000).
// A robot works for `size` steps in a park where litter lands and blows away: see park.py, and Park.java for Jason.
// At each step it perceives its place, its charge, its load and the litter near it, and does one action.
// Result: ten for each piece that it put in the bin, and one for each time that a piece came into sight.
bin(6, 6). capacity(5). sightings(0).
corner(0, 2, 2). corner(1, 9, 2). corner(2, 9, 9). corner(3, 2, 9). heading(0).

distance(X, Y, D) :- at(MyX, MyY) & D = (X - MyX) * (X - MyX) + (Y - MyY) * (Y - MyY).
nearer(Than, D) :- litter(Id, X, Y) & distance(X, Y, E) & (E < D | E == D & Id < Than).
nearest(Id) :- litter(Id, X, Y) & distance(X, Y, D) & not nearer(Id, D).
must_return :- charge(Left) & Left < 15.
must_return :- load(Pieces) & capacity(Pieces).

!main.
+!main <- .print(start); switch_on.
+step(N) : size(N) <- switch_off.
+step(N) <- !work.
+binned(Pieces) <- ?sightings(Seen); .print("result ", 10 * Pieces + Seen); .stopMAS.
@sighting[atomic]
+litter(Id, X, Y) <- ?sightings(Seen); -sightings(Seen); +sightings(Seen + 1).

+!work : must_return & bin(X, Y) & at(X, Y) <- dock.
+!work : must_return & bin(X, Y) <- !approach(X, Y).
+!work : target(Id) & litter(Id, X, Y) & at(X, Y) <- -target(Id); pick(Id).
+!work : target(Id) & litter(Id, X, Y) <- !approach(X, Y).
+!work : target(Id) <- -target(Id); !work.
+!work : nearest(Id) <- +target(Id); !work.
+!work : heading(Corner) & corner(Corner, X, Y) & at(X, Y) <- -heading(Corner); +heading((Corner + 1) mod 4); !work.
+!work : heading(Corner) & corner(Corner, X, Y) <- !approach(X, Y).

+!approach(X, Y) : at(MyX, MyY) & MyX < X <- move(1, 0).
+!approach(X, Y) : at(MyX, MyY) & MyX > X <- move(-1, 0).
+!approach(X, Y) : at(MyX, MyY) & MyY < Y <- move(0, 1).
+!approach(X, Y) <- move(0, -1).
