CFLAGS ?= -O2 -Wall -Wextra

all: dining-fair dining-biased

dining-fair: dining.c
	$(CC) $(CFLAGS) -o $@ dining.c

dining-biased: dining.c
	$(CC) $(CFLAGS) -DHEADS=0.85 -o $@ dining.c

clean:
	rm -f dining-fair dining-biased

.PHONY: all clean
