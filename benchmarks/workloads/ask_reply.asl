size(2000). items(20).
// Run as 6 copies named ag1..ag6. For each of `size` purchases, ag1 asks the five shops for a quote, asks the cheapest
// for all its delivery slots, orders from it, and is told of the invoice. Result: the sum of the invoices.
shops([ag2, ag3, ag4, ag5, ag6]).
!main.
+!main : .my_name(ag1) & shops(Shops) <- !open(Shops, 1); .print(start); !buy(0, 0).
+!main <- true.
+!open([], Number) <- true.
+!open([Shop | Shops], Number) <- .send(Shop, askOne, stocked(Number), stocked(_)); !open(Shops, Number + 1).

// The buyer.
+!buy(Order, Spent) : size(Order) <- .print("result ", Spent); .stopMAS.
+!buy(Order, Spent) : items(Items) & shops(Shops) <-
    Item = (7 * Order) mod Items;
    Amount = Order mod 9 + 1;
    !cheapest(Shops, Item, Amount, offer(nobody, 1000000), offer(Shop, Price));
    .send(Shop, askAll, slot(_), Slots);
    .length(Slots, Choices);
    -+spent(Spent);
    .send(Shop, achieve, deliver(Order, Price, Choices)).
+!cheapest([], Item, Amount, Best, Offer) <- Offer = Best.
+!cheapest([Shop | Shops], Item, Amount, offer(Leader, Lowest), Offer) <-
    .send(Shop, askOne, quote(Item, Amount, _), quote(_, _, Price));
    if (Price < Lowest) { !cheapest(Shops, Item, Amount, offer(Shop, Price), Offer) }
    else { !cheapest(Shops, Item, Amount, offer(Leader, Lowest), Offer) }.
+invoice(Order, Total)[source(Shop)] : spent(Spent) <-
    -invoice(Order, Total)[source(Shop)];
    !buy(Order + 1, Spent + Total).

// A shop.
+?stocked(Number) : items(Items) <-
    for (.range(Item, 0, Items - 1)) { +price(Item, (Item * Number * 7 + Number * 3) mod 23 + 10) };
    for (.range(Hour, 1, Number)) { +slot(Hour) }.
+?quote(Item, Amount, Price) : Amount >= 5 & price(Item, Each) <- Price = Amount * (Each - 1).
+?quote(Item, Amount, Price) : price(Item, Each) <- Price = Amount * Each.
+!deliver(Order, Price, Fee)[source(Buyer)] <- .send(Buyer, tell, invoice(Order, Price + Fee)).
