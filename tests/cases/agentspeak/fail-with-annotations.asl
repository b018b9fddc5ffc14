!go.
+!go <- !call(timeout); !call(refused); !plain.
+!call(Why) <- .fail(error(Why), error_msg("slow"), tries(2)).
-!call(_)[error(timeout), error_msg(Message), tries(N)] <- .print(Message, " ", N).
-!call(_)[error(internal_action)] <- .print(other).
+!plain <- .fail(note).
-!plain[note, error_msg(Message)] <- .print(Message).

//> slow 2
//> other
//> fail
