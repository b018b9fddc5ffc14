// The winner pays the second price, so the best bid is what the lot is worth to you, if you can afford that.
bid(Lot, Amount) :- worth(Lot, Worth) & purse(Purse) & Amount = math.min(Worth, Purse).

!register.
+!register <- .df_register(bidder).

+won(_, Price)[source(auctioneer)] : purse(Purse) <- -+purse(Purse - Price).
