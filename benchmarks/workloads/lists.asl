size(500). batch(24).
// `size` batches of parcels. Each is listed, filtered, merge-sorted by weight, packed into vans and priced.
// Result: the sum of the prices.
!main.
+!main : size(N) & batch(B) <- .print(start); !days(0, N, B, 0).

+!days(Day, N, B, Sum) : Day < N <-
    !parcels(Day, B, [], All);
    !deliverable(All, Parcels);
    !sort(Parcels, Sorted);
    !pack(Sorted, 0, [], Vans);
    !price(Vans, 1, 0, Price);
    !days(Day + 1, N, B, Sum + Price).
+!days(Day, N, B, Sum) <- .print("result ", Sum); .stopMAS.

+!parcels(Day, 0, Listed, All) <- All = Listed.
+!parcels(Day, Id, Listed, All) <-
    Weight = (Day * 31 + Id * Id * 17) mod 47 + 1;
    Zone = (Day + Id) mod 6;
    !parcels(Day, Id - 1, [parcel(Id, Weight, Zone) | Listed], All).

+!deliverable([], Kept) <- Kept = [].
+!deliverable([parcel(Id, Weight, Zone) | Rest], Kept) : .member(Zone, [0, 1, 2, 4, 5]) <-
    !deliverable(Rest, Others);
    Kept = [parcel(Id, Weight, Zone) | Others].
+!deliverable([Parcel | Rest], Kept) <- !deliverable(Rest, Kept).

+!sort([], Sorted) <- Sorted = [].
+!sort([Parcel], Sorted) <- Sorted = [Parcel].
+!sort(Parcels, Sorted) <-
    !split(Parcels, Left, Right);
    !sort(Left, SortedLeft);
    !sort(Right, SortedRight);
    !merge(SortedLeft, SortedRight, Sorted).

+!split([], Left, Right) <- Left = []; Right = [].
+!split([Parcel | Rest], Left, Right) <- !split(Rest, Right, Others); Left = [Parcel | Others].

+!merge([], Right, Merged) <- Merged = Right.
+!merge(Left, [], Merged) <- Merged = Left.
+!merge([parcel(I, V, Y) | Left], [parcel(J, W, Z) | Right], Merged) : V <= W <-
    !merge(Left, [parcel(J, W, Z) | Right], Rest);
    Merged = [parcel(I, V, Y) | Rest].
+!merge(Left, [Parcel | Right], Merged) <- !merge(Left, Right, Rest); Merged = [Parcel | Rest].

// A van takes 100 kg.
+!pack([], Load, Van, Vans) <- Vans = [van(Load, Van)].
+!pack([parcel(Id, Weight, Zone) | Rest], Load, Van, Vans) : Load + Weight <= 100 <-
    !pack(Rest, Load + Weight, [Id | Van], Vans).
+!pack(Parcels, Load, Van, Vans) <- !pack(Parcels, 0, [], Others); Vans = [van(Load, Van) | Others].

+!price([], Trip, Sum, Price) <- Price = Sum.
+!price([van(Load, Ids) | Vans], Trip, Sum, Price) <-
    .length(Ids, Stops);
    !price(Vans, Trip + 1, Sum + Trip * Load + Stops * Stops, Price).
