size(1000). agents(500). tokens(50).
// As ring.asl, but `tokens` tokens go round at once, ten agents apart. Each makes `size` hops. Result: all the hops.
!main.
+!main : .my_name(ag1) <- !link(1).
+!main <- true.
+!link(I) : agents(A) & I < A <- J = I + 1; !name(J, Next); +next(Next); .send(Next, achieve, link(J)).
+!link(I) <- +next("ag1"); .send(ag1, achieve, go).
// Spelled digit by digit: python-agentspeak's .concat("ag", 2, X) gives "ag2.0".
+!name(0, S) <- S = "ag".
+!name(J, S) <- Q = J div 10; R = J mod 10; !name(Q, P); .nth(R, ["0","1","2","3","4","5","6","7","8","9"], D); .concat(P, D, S).
+!go : size(N) <- .print(start); !launch(0, N).
+!launch(T, N) : tokens(Tokens) & T < Tokens <- J = 10 * T + 2; !name(J, Holder); .send(Holder, achieve, token(T, 0, N)); !launch(T + 1, N).
+!launch(T, N) <- true.
+!token(T, H, N) : H < N & next(Next) <- G = H + 1; .send(Next, achieve, token(T, G, N)).
+!token(T, H, N) <- .send(ag1, tell, home(T, H)).
@last[atomic]
+home(T, H) : .count(home(_, _), Count) & tokens(Count) & not done <- +done; !add(0, 0).
+home(T, H) <- true.
+!add(T, Sum) : home(T, H) <- !add(T + 1, Sum + H).
+!add(T, Sum) <- .print("result ", Sum); .stopMAS.
