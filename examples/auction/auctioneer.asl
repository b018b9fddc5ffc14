lot(clock, 100). lot(atlas, 300). lot(globe, 500).  // each with its reserve price

!sale.

+!sale
 <- .wait(100);  // for the bidders to register
    for (lot(Lot, Reserve)) { !offer(Lot, Reserve) }.

+!offer(Lot, Reserve)
 <- .df_search(bidder, Bidders);
    .send(Bidders, askOne, bid(Lot, _), Answers, 1000);
    .findall(bid(Amount, Who), .member(bid(_, Amount)[source(Who)], Answers) & Amount >= Reserve, Bids);
    .sort(Bids, Rising);
    .reverse(Rising, Falling);
    !award(Lot, Reserve, Falling).

+!award(Lot, _, []) <- .print(Lot, " is not sold").
+!award(Lot, Reserve, [bid(_, Winner)]) <- !sell(Lot, Winner, Reserve).
+!award(Lot, _, [bid(_, Winner), bid(Second, _) | _]) <- !sell(Lot, Winner, Second).

+!sell(Lot, Winner, Price)
 <- .print(Lot, " goes to ", Winner, " for ", Price);
    .send(Winner, tell, won(Lot, Price)).
