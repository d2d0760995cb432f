// Dining cryptographers. Coin i lies between diners i and i + 1.
// Secret: payer. Observed: said, the announcements as a binary number, diner 0 first.
dtmc

const int diners;
const double heads;
const int payer;

formula lie = (turn = payer ? 1 : 0);

module table
    turn : [-1..diners] init -1;
    last : [0..1] init 0;                   // the coin between the last diner and diner 0
    left : [0..1] init 0;                   // the coin shared with the diner before
    said : [0..pow(2, diners) - 1] init 0;

    [] turn = -1 ->
        heads     : (turn' = 0) & (last' = 1) & (left' = 1) +
        1 - heads : (turn' = 0);
    [] turn >= 0 & turn < diners - 1 ->
        heads     : (turn' = turn + 1) & (left' = 1) & (said' = 2 * said + mod(left + 1 + lie, 2)) +
        1 - heads : (turn' = turn + 1) & (left' = 0) & (said' = 2 * said + mod(left + lie, 2));
    [] turn = diners - 1 -> (turn' = diners) & (said' = 2 * said + mod(left + last + lie, 2));
    [] turn = diners -> true;
endmodule
