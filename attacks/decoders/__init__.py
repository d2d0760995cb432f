"""Learning to guess a secret from outputs that never repeat. No decoder can make a limit wrong.

Outputs are split into fields, and `screen` counts how often each secret gave each value, high half of a byte and bit at
every position. Pearson's statistic picks out the positions that leak alone, which `survey` tries alone and in small
sets. `cells` and `adding` fit all the counts together, for many positions that each leak too little to see. `constants`
counts pieces of 1, 2, 4 and 8 bytes wherever they stand. `models` tries a forest and two logistic regressions, from 400
runs if some feature tells something, and from 1,200 if there are several numbers that may act together.
"""
