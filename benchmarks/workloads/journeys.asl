size(300).
// A travel desk answers `size` enquiries. It searches for journeys that pass no town twice and keep to the traveller's
// hours, money and dislikes. If there is none, it offers one without the dislikes. Result: the sum of the fares.
towns([ash, bay, cove, dale, elm, ford, glen, holt, isle, kirk]).
line(ash, bay, train, 2, 14). line(ash, cove, bus, 3, 6). line(ash, dale, train, 1, 9). line(bay, cove, ferry, 2, 8).
line(bay, elm, bus, 4, 7). line(cove, ford, train, 2, 12). line(dale, ford, bus, 3, 5). line(dale, glen, train, 3, 16).
line(elm, ford, bus, 2, 4). line(elm, isle, ferry, 3, 11). line(ford, holt, train, 1, 10). line(glen, holt, bus, 2, 3).
line(holt, isle, ferry, 2, 13). line(holt, kirk, train, 2, 15). line(glen, kirk, bus, 5, 6). line(isle, kirk, ferry, 1, 7).
dislikes(0, ferry). dislikes(1, bus). dislikes(2, ferry). dislikes(2, train).
closed(ford, 5). closed(holt, 6). closed(cove, 6).

leg(From, To, Mode, Hours, Fare) :- line(From, To, Mode, Hours, Fare).
leg(From, To, Mode, Hours, Fare) :- line(To, From, Mode, Hours, Fare).
among(Town, [First | Others]) :- Town == First | among(Town, Others).
suits(Traveller, Day, Mode, Town) :- not dislikes(Traveller, Mode) & not closed(Town, Day).
journey(From, To, Who, Day, Hours, Money, Passed, 0) :- From == To.
journey(From, To, Who, Day, Hours, Money, Passed, Total) :-
    From \== To & leg(From, Via, Mode, Takes, Fare) & Takes <= Hours & Fare <= Money &
    not among(Via, Passed) & suits(Who, Day, Mode, Via) &
    journey(Via, To, Who, Day, Hours - Takes, Money - Fare, [Via | Passed], Rest) & Total = Fare + Rest.
possible(From, To, Who, Day, Hours, Money) :- journey(From, To, Who, Day, Hours, Money, [From], _).

!main.
+!main <- .print(start); !serve(0, 0).
+!serve(Enquiry, Sum) : size(Enquiry) <- .print("result ", Sum); .stopMAS.
+!serve(Enquiry, Sum) : towns(Towns) <-
    Origin = Enquiry mod 10;
    .nth(Origin, Towns, From);
    .nth((Origin + 1 + Enquiry mod 9) mod 10, Towns, To);
    !advise(From, To, Enquiry mod 4, Enquiry mod 7, 8 + Enquiry mod 6, 30 + 5 * (Enquiry mod 5), Fare);
    !serve(Enquiry + 1, Sum + Fare).

+!advise(From, To, Who, Day, Hours, Money, Fare) : possible(From, To, Who, Day, Hours, Money) <-
    !cheapest(From, To, Who, Day, Hours, Money, Fare).
+!advise(From, To, Who, Day, Hours, Money, Fare) : possible(From, To, anyone, Day, Hours, Money) <-
    !cheapest(From, To, anyone, Day, Hours, Money, Full);
    Fare = Full - 2.
+!advise(From, To, Who, Day, Hours, Money, Fare) <- Fare = 0.
+!cheapest(From, To, Who, Day, Hours, Money, Fare) <-
    .findall(Total, journey(From, To, Who, Day, Hours, Money, [From], Total), Totals);
    .min(Totals, Fare).
