size(20000). sensors(24). rooms(6).
// `size` readings from sensors, each annotated with its room, confidence and time, and replacing that sensor's last.
// A room is hot by the word of some of its sensors, and is scored when two agree. Result: the sum of the scores.
!main.
+!main : sensors(S) <- !install(S); .print(start); !sense(0, 0).
+!install(0) <- true.
+!install(N) : rooms(Rooms) <-
    Sensor = N - 1; Room = Sensor mod Rooms;
    +reading(Sensor, 0)[room(Room), confidence(0), at(never)];
    !install(Sensor).

+!sense(Time, Score) : size(Time) <- .print("result ", Score); .stopMAS.
+!sense(Time, Score) : sensors(S) & Sensor = (7 * Time) mod S & reading(Sensor, Old)[room(Room)] <-
    Value = (Time * 37) mod 101;
    Confidence = (Time * 13) mod 10;
    -reading(Sensor, Old);
    +reading(Sensor, Value)[room(Room), confidence(Confidence), at(Time)];
    !judge(Sensor);
    !score(Room, Points);
    !sense(Time + 1, Score + Points).

+!judge(Sensor) : reading(Sensor, Value)[confidence(C), room(Room)] & Value > 50 & C >= 3 <- +hot(Room)[source(sensor(Sensor))].
+!judge(Sensor) : hot(Room)[source(sensor(Sensor))] <- -hot(Room)[source(sensor(Sensor))].
+!judge(Sensor) <- true.

+!score(Room, Points) : .count(hot(Room)[source(sensor(_))], Votes) & Votes >= 2 <-
    .findall(C, reading(_, _)[room(Room), confidence(C)], Confidences);
    .max(Confidences, Surest);
    Points = Votes * 10 + Surest.
+!score(Room, Points) <- Points = 0.
