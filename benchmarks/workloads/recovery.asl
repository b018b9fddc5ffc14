size(5000).
// A shop takes `size` orders. Stock runs out, payments time out or are declined, and carriers refuse parcels. The shop
// restocks, tries again, turns to the post, or undoes what it has done. Result: its takings, less what failures cost.
stock(0, 6). stock(1, 6). stock(2, 6). stock(3, 6). stock(4, 6).
price(0, 12). price(1, 30). price(2, 7). price(3, 55). price(4, 21).
carrier(van, 0, 3). carrier(van, 1, 4). carrier(bike, 2, 2). carrier(van, 3, 6).
takes(van, 4). takes(bike, 1). takes(post, 3).
till(0).

!main.
+!main <- .print(start); !trade(0).
+!trade(Order) : size(Order) & till(Sum) <- .print("result ", Sum); .stopMAS.
+!trade(Order) <- !fulfil(Order, (Order * 3) mod 5, Order mod 4 + 1, Order mod 7); !trade(Order + 1).

+!fulfil(Order, Item, Count, Zone) : price(Item, Each) <-
    !reserve(Order, Item, Count);
    !charge(Order, Count * Each, 1);
    ?paid(Order, Sum);
    !ship(Count, Zone);
    -reserved(Order, Item, Count);
    -paid(Order, Sum).
-!fulfil(Order, Item, Count, Zone) <- !refund(Order); !release(Order); !book(-1).

+!reserve(Order, Item, Count) <-
    ?stock(Item, Held); Held >= Count;
    -stock(Item, Held); +stock(Item, Held - Count); +reserved(Order, Item, Count).
-!reserve(Order, Item, Count) <- !restock(Item, 10); !book(-5); !reserve(Order, Item, Count).
+!restock(Item, Count) : stock(Item, Held) <- -stock(Item, Held); +stock(Item, Held + Count).
+!release(Order) <- -reserved(Order, Item, Count); !restock(Item, Count).

+!charge(Order, Sum, Try) <- !authorise(Order, Try); +paid(Order, Sum); !book(Sum).
-!charge(Order, Sum, Try)[error(ia_failed)] : Try < 3 <- !charge(Order, Sum, Try + 1).
-!charge(Order, Sum, Try) <- !book(-2).
// A card that is declined has no plan. A time-out is a `.fail`.
+!authorise(Order, Try) : Order mod 13 \== 5 <- if ((Order * 7 + Try * Order + Try) mod 11 < 4) { .fail }.
+!refund(Order) <- ?paid(Order, Sum); -paid(Order, Sum); !book(-Sum).
-!refund(Order).

+!ship(Count, Zone) <- ?carrier(Carrier, Zone, Fee); !hand_over(Carrier, Count); !book(-Fee).
-!ship(Count, Zone) <- ?takes(post, Most); Count <= Most; !book(-8).
+!hand_over(Carrier, Count) : takes(Carrier, Most) & Count <= Most.
+!book(Change) : till(Sum) <- -+till(Sum + Change).
