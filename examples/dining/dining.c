/* Three dining cryptographers. `dining --payer N` prints what each announces. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h> /* getentropy on macOS */
#include <unistd.h>     /* getentropy on Linux */

#define DINERS 3
#ifndef HEADS
#define HEADS 0.5
#endif

int main(int argc, char **argv) {
    int payer;
    char extra;
    if (argc != 3 || strcmp(argv[1], "--payer") != 0 || sscanf(argv[2], "%9d%c", &payer, &extra) != 1 ||
        payer < 0 || payer >= DINERS) {
        fprintf(stderr, "usage: dining --payer N, with N from 0 to %d\n", DINERS - 1);
        return 2;
    }

    uint32_t noise[DINERS];
    if (getentropy(noise, sizeof noise) != 0) {
        perror("getentropy");
        return 1;
    }
    int heads[DINERS];
    for (int coin = 0; coin < DINERS; coin++)
        heads[coin] = noise[coin] < HEADS * 4294967296.0;

    /* Each diner says whether the two coins beside them differ; the payer says the opposite. */
    for (int diner = 0; diner < DINERS; diner++)
        putchar('0' + (heads[diner] ^ heads[(diner + DINERS - 1) % DINERS] ^ (diner == payer)));
    putchar('\n');
    return 0;
}
