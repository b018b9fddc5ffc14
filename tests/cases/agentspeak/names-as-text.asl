// A name with a capital or a hyphen becomes text with no quotes. Jason prints these names alike.
!go.
+!go <- .create_agent("Van-1"); .all_names(All); .member(N, All) & .substring("Van", N); !show(N).
+!show(N)
 <- .print(N, " ", f(N), " ", [N]); .concat("x", N, f(N), C); .print(C); .puts("hi #{N}"); .printf("%s", N);
    .term2string(N, S); .length(S, L); .print(L); .term2string(Back, S); Back == N;
    .df_register(N); .df_search("Van-1", Who); .length(Who, Count); .print(Count);
    .print(f('a b', "'Van-1'")).
//> Van-1 f(Van-1) [Van-1]
//> xVan-1f(Van-1)
//> hi Van-1
//> Van-1
//> 5
//> 1
//> f('a b',"'Van-1'")
