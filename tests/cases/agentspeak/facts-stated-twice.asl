// As in Jason, a fact that is stated twice is believed once, and stands where it was stated last.
b(1). b(2). b(1).
c(1)[x]. c(2). c(1)[y].
!go.
+b(X) <- .print(b(X)).
+!go <- .findall(X, b(X), B); .findall(X, c(X), C); ?c(1)[x, y]; .print(B, C).
//> b(1)
//> b(2)
//> [2,1][2,1]
