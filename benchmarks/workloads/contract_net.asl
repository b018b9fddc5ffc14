size(1000).
// Run as 6 copies named ag1..ag6. ag1 puts `size` jobs out to tender. Each of the five firms bids or declines, and the
// cheapest wins. A winner that can't deliver says so, and pays a fine. Result: what ag1 has paid, less the fines.
firms([ag2, ag3, ag4, ag5, ag6]).
trade(0, paving). trade(1, roofing). trade(2, wiring).
paid(0).

all_answered(Id) :-
    firms(Firms) & .length(Firms, Asked) &
    .count(bid(Id, _)[source(Bidder)], Bids) & .count(declined(Id)[source(Other)], Refusals) & Bids + Refusals == Asked.
number(N) :- .my_name(Me) & firms(Firms) & .nth(Place, Firms, Me) & N = Place + 1.
skilled(Trade) :- number(N) & trade(Kind, Trade) & (N + Kind) mod 4 \== 0.
quote(Id, Days, Price) :- number(N) & Price = Days * ((Id * N * 5 + N * 3) mod 17 + 8).

!main.
+!main : .my_name(ag1) <- .print(start); !tender(0).
+!main.

// The client.
+!tender(Id) : size(Id) & paid(Sum) <- .print("result ", Sum); .stopMAS.
+!tender(Id) : firms(Firms) & trade(Id mod 3, Trade) <-
    +open(Id);
    .send(Firms, tell, call(Id, job(Trade, Id mod 4 + 1))).
@on_bid[atomic]
+bid(Id, Price) : open(Id) & all_answered(Id) <- -open(Id); !award(Id).
@on_refusal[atomic]
+declined(Id) : open(Id) & all_answered(Id) <- -open(Id); !award(Id).
+!award(Id) <-
    .findall(offer(Price, Firm), bid(Id, Price)[source(Firm)], Offers);
    .min(Offers, offer(Lowest, Winner));
    .abolish(bid(Id, _));
    .abolish(declined(Id));
    !announce(Id, Offers, Winner).
+!announce(Id, [], Winner) <- .send(Winner, achieve, carry_out(Id)).
+!announce(Id, [offer(_, Winner) | Others], Winner) <- !announce(Id, Others, Winner).
+!announce(Id, [offer(_, Loser) | Others], Winner) <- .send(Loser, tell, lost(Id)); !announce(Id, Others, Winner).
+outcome(Id, Amount)[source(Firm)] : paid(Sum) <-
    -outcome(Id, Amount)[source(Firm)];
    -+paid(Sum + Amount);
    !!tender(Id + 1).

// A firm.
+call(Id, job(Trade, Days))[source(Client)] : skilled(Trade) & quote(Id, Days, Price) <-
    -call(Id, _)[source(Client)];
    +offered(Id, Price)[days(Days)];
    .send(Client, tell, bid(Id, Price)).
+call(Id, Job)[source(Client)] <- -call(Id, Job)[source(Client)]; .send(Client, tell, declined(Id)).
+lost(Id)[source(Client)] <- -lost(Id)[source(Client)]; .abolish(offered(Id, _)).
+!carry_out(Id)[source(Client)] : offered(Id, Price)[days(Days)] <-
    .abolish(offered(Id, _));
    (Id + Days) mod 7 \== 0;
    .send(Client, tell, outcome(Id, Price)).
-!carry_out(Id) <- .send(ag1, tell, outcome(Id, -5)).
