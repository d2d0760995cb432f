// Crowds, for one path. Secret: sender. Observed: holder, given "caught".
dtmc

const int honest;
const int corrupt;
const double forward;
const int sender;

const int PASSING = 0;
const int CHOOSING = 1;
const int DECIDING = 2;
const int CAUGHT = 3;
const int DELIVERED = 4;

module path
    phase : [PASSING..DELIVERED] init PASSING;
    holder : [0..honest - 1] init sender;   // the last honest node that had the message

    [] phase = PASSING ->
        corrupt / (honest + corrupt) : (phase' = CAUGHT) +
        honest / (honest + corrupt)  : (phase' = CHOOSING) & (holder' = 0);

    // The language has no uniform draw of variable size, so offer the message to each honest node in turn.
    [] phase = CHOOSING & holder < honest - 1 ->
        1 / (honest - holder)     : (phase' = DECIDING) +
        1 - 1 / (honest - holder) : (holder' = holder + 1);
    [] phase = CHOOSING & holder = honest - 1 -> (phase' = DECIDING);

    [] phase = DECIDING -> forward : (phase' = PASSING) + 1 - forward : (phase' = DELIVERED);
    [] phase >= CAUGHT -> true;
endmodule

label "caught" = phase = CAUGHT;
