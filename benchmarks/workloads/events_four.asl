size(50000).
// As events.asl, but four intentions take turns, and each adds every fourth item. Result: size.
working(4).
!main.
+!main : size(N) <- .print(start); !!emit(1, N); !!emit(2, N); !!emit(3, N); !!emit(4, N).
+!emit(I, N) : I <= N <- +item(I); !emit(I + 4, N).
+!emit(I, N) <- !finish.
+item(I) <- +seen(I).
@finish[atomic]
+!finish <- ?working(W); Left = W - 1; -+working(Left); !check(Left).
+!check(0) <- .count(seen(_), C); .print("result ", C); .stopMAS.
+!check(Left) <- true.
