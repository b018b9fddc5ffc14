size(500).
// Run as 3 copies named ag1..ag3. A guest (ag1) asks a robot (ag2) for a drink `size` times. The robot walks to the
// pantry and back, orders from the grocer (ag3) when a shelf is empty, and serves no drink more than twice a day.
// Result: the sips that the guest took, and the robot's steps.
menu([tea, juice, cocoa]).
sips(tea, 3). sips(juice, 2). sips(cocoa, 4).
place(pantry, 0, 0). place(sofa, 3, 2). position(3, 2). walked(0).
shelf(tea, 2). shelf(juice, 0). shelf(cocoa, 1).
taken(0).

in_stock(Drink) :- shelf(Drink, Count) & Count > 0.
had_enough(Drink, Day) :- .count(served(_, Drink)[day(Day)], Times) & Times >= 2.
at(Place) :- place(Place, X, Y) & position(X, Y).

!main.
+!main : .my_name(ag1) <- .print(start); !wish(0).
+!main.

// The guest.
+!wish(N) : size(N) <-
    .send(ag2, askOne, walked(_), walked(Steps)); ?taken(Sips); .print("result ", Sips + Steps); .stopMAS.
+!wish(N) : menu(Menu) <- .nth((N * N + N div 3) mod 3, Menu, Drink); .send(ag2, achieve, serve(N, Drink, N div 6)).
+cup(N, Drink)[source(Robot)] : sips(Drink, Sips) <- -cup(N, Drink)[source(Robot)]; !drink(Sips); !wish(N + 1).
+refused(N, Why)[source(Robot)] : .substring("enough", Why) <- -refused(N, Why)[source(Robot)]; !wish(N + 1).
+!drink(0).
+!drink(Left) <- ?taken(Sips); -+taken(Sips + 1); !drink(Left - 1).

// The robot.
+!serve(N, Drink, Day)[source(Guest)] : had_enough(Drink, Day) <-
    .concat("you have had enough ", Drink, Why);
    .send(Guest, tell, refused(N, Why)).
+!serve(N, Drink, Day)[source(Guest)] <-
    !go(pantry); !take(Drink); !go(sofa);
    .abolish(served(N - 6, _));
    +served(N, Drink)[day(Day)];
    .send(Guest, tell, cup(N, Drink)).
+!take(Drink) : in_stock(Drink) <- ?shelf(Drink, Count); -shelf(Drink, Count); +shelf(Drink, Count - 1).
-!take(Drink) <-
    .send(ag3, askOne, crate(Drink, _), crate(_, Count));
    -shelf(Drink, _); +shelf(Drink, Count);
    !take(Drink).
+!go(Place) : at(Place).
+!go(Place) : place(Place, ToX, ToY) & position(X, Y) & walked(Steps) <-
    if (X < ToX) { -+position(X + 1, Y) }
    elif (X > ToX) { -+position(X - 1, Y) }
    elif (Y < ToY) { -+position(X, Y + 1) }
    else { -+position(X, Y - 1) };
    -+walked(Steps + 1);
    !go(Place).

// The grocer.
+?crate(Drink, Count) : sips(Drink, Sips) <- Count = 7 - Sips.
