/* Functions to trace. A comment such as "@table" marks the line at which that function leaks. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

typedef const uint8_t *bytes;
/* immintrin.h would take longer to compile than all the rest. */
typedef int four __attribute__((vector_size(16)));
typedef int eight __attribute__((vector_size(32)));
static volatile int sink;
static volatile uint8_t lookup[1024];
int some_data = 1;

static inline __attribute__((always_inline)) int fold(bytes s, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += s[i];
    return sum;
}
static uint8_t coin(void) {
    uint8_t r;
    return getrandom(&r, 1, 0) == 1 ? r : 0;
}

/* Constant time. */
int compare(bytes a, bytes b, size_t n) {
    uint8_t d = 0;
    for (size_t i = 0; i < n; i++) d |= a[i] ^ b[i];
    return d != 0;
}
int sum(bytes s) { return fold(s, 32); }
int public_division(bytes s) { return fold(s, 32) + 1000 / some_data; }
int allocates(bytes s) {
    uint8_t *volatile a = malloc(32), *volatile b = malloc(32), *volatile c = malloc(1 << 20);
    memcpy(a, s, 32), memcpy(b, a, 32), memcpy(c, b, 32);
    int total = fold(c, 32);
    free(a), free(b), free(c);
    return total;
}
int thread_keys(bytes s) {
    static pthread_key_t key;
    static int made;
    if (!made++) pthread_key_create(&key, 0), pthread_setspecific(key, &some_data);
    return fold(s, 32) + *(int *)pthread_getspecific(key);
}
long nine(long a, long b, long c, long d, long e, long f, long g, long h, bytes s) {
    volatile four aligned = {1, 1, 1, 1};
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + fold(s, 32) + (long)aligned[0];
}
void xor_into(uint8_t *out, bytes s, size_t n) {
    for (size_t i = 0; i < n; i++) out[i] ^= s[i];
}
int carries(bytes s) {
    long total = -1, words = 4;
    __asm__("clc; 1: adc (%2), %0; lea 8(%2), %2; dec %1; jnz 1b" : "+r"(total), "+r"(words), "+r"(s) : : "cc");
    return total;
}
int counts_calls(bytes s) {
    static volatile int calls;
    return ++calls == -5 ? sink : fold(s, 32);
}
int is_first(bytes s, int tells) { return (s[0] == 'a') * tells; }
int count(void) {
    static int calls;
    return ++calls;
}
void *new_state(size_t n) { return calloc(n, 1); }
void expand(uint8_t *state, bytes s, size_t n) { memcpy(state, s, n); }

/* Leaks. */
int early_exit(bytes a, bytes b, size_t n) {
    for (size_t i = 0; i < n; i++)
        if (a[i] != b[i]) return 1; /* @early_exit */
    return 0;
}
int library_call(bytes a, bytes b, size_t n) {
    sink = memcmp(a, b, n); /* @library_call */
    return sink;
}
int square_and_multiply(bytes s) {
    uint64_t r = 1;
    for (int i = 0; i < 256; i++) {
        r *= r;
        if (s[i / 8] >> i % 8 & 1) /* @square_and_multiply */
            sink = r *= 3;
    }
    return r;
}
int table(bytes s) { return fold(s, 32) + lookup[s[7]]; /* @table */ }
int store(bytes s) { return lookup[s[7] & 1] = fold(s, 32); /* @store */ }
int dividend(bytes s) {
    static volatile unsigned q = 3329;
    return s[3] / q; /* @dividend */
}
int divisor(bytes s) { return 100000u / (s[3] + 1u); /* @divisor */ }
int divisor_in_memory(bytes s) {
    static __thread unsigned d;
    unsigned a = 1000, high = 0;
    d = s[3] + 1;
    __asm__ volatile("divl %2" : "+a"(a), "+d"(high) : "m"(d)); /* @divisor_in_memory */
    return a;
}
int float_division(bytes s) { return 1e6 / (s[3] + 1.0); /* @float_division */ }
int one_in_256(bytes s) {
    if (s[13] == 0x5a) sink++; /* @one_in_256 */
    return fold(s, 32);
}
/* No secret is ever seen to get past the first word. */
int word_by_word(bytes s) {
    uint64_t tag = allocates(s);
    for (int i = 0; i < 4; i++)
        if ((tag = tag * 0x9e3779b97f4a7c15 + 1) != (uint64_t)sink) return 0; /* @word_by_word */
    return 1;
}
/* The same, but the result is first stored as true or false, or picks one of two values. */
static uint64_t tag_of(bytes s) { return fold(s, 32) * 0x9e3779b97f4a7c15 + 1; }
int stored_result(bytes s) {
    volatile int right = tag_of(s) == (uint64_t)sink;
    if (right) abort(); /* @stored_result */
    return 0;
}
int chosen_value(bytes s) {
    int chosen = 0;
    __asm__("cmp $2, %1; cmove %2, %0" : "+r"(chosen) : "r"(tag_of(s)), "r"(64) : "cc");
    return lookup[chosen]; /* @chosen_value */
}
int stored_together(bytes s) {
    volatile int low = tag_of(s) == 2, high = tag_of(s) * 3 == 4;
    if (low & high) sink++; /* @stored_together */
    return 0;
}
int two_rare_branches(bytes s) {
    if (tag_of(s) == 2) sink++; /* @first_rare_branch */
    if (tag_of(s) * 3 == 4) sink++; /* @second_rare_branch */
    return 0;
}
static __attribute__((noinline)) int is_zero(uint64_t word) { return word == 0; }
int stores_public_result(bytes s) { return is_zero(some_data) ? sink : is_zero(tag_of(s)); }
int late_thread_storage(bytes s) {
    static __thread volatile uint8_t scratch[4096];
    if (s[0] == 7) scratch[0]++; /* @late_thread_storage */
    return fold(s, 32);
}
int only_all_ones(bytes s) {
    if (fold(s, 32) == 32 * 255) sink++; /* @only_all_ones */
    return 0;
}
int indirect(bytes s) {
    uintptr_t mask = -(uintptr_t)(s[0] & 1), to = ((uintptr_t)sum & mask) | ((uintptr_t)public_division & ~mask);
    return sink = ((int (*)(bytes))to)(s); /* @indirect */
}
int rep_store(bytes s) {
    void *to = (void *)lookup;
    size_t n = s[0];
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(n) : "a"(0) : "memory"); /* @rep_store */
    return 0;
}
int rep_compare(bytes a, bytes b, size_t n) {
    __asm__ volatile("repe cmpsb" : "+D"(a), "+S"(b), "+c"(n) : : "memory", "cc"); /* @rep_compare */
    return 0;
}
int prefetch(bytes s) {
    __builtin_prefetch((void *)(lookup + s[0])); /* @prefetch */
    return 0;
}
int bit_test(bytes s) {
    __asm__ volatile("btq %1, %0" : : "m"(*lookup), "r"((long)s[0] * 8) : "cc"); /* @bit_test */
    return 0;
}
int translate(bytes s) {
    uint8_t a = s[0];
    __asm__ volatile("xlatb" : "+a"(a) : "b"(lookup)); /* @translate */
    return a;
}
int stack_size(bytes s) {
    long n = 256 + 16 * s[0];
    __asm__ volatile("sub %0, %%rsp; push %0; pop %0; add %0, %%rsp" : "+r"(n) : : "cc"); /* @stack_size */
    return 0;
}
/* The first pass falls into the label with a fixed address. The second jumps there with a secret one. */
int mid_block(bytes s) {
    uintptr_t at = (uintptr_t)lookup, later = at + s[0], left = 2;
    __asm__ volatile("cmpb $0, (%0); 1: cmpb $0, 1(%0); mov %2, %0; dec %1; jnz 1b" /* @mid_block */
                     : "+&r"(at), "+&r"(left) : "r"(later) : "cc");
    return 0;
}
/* The same, but the jump lands inside a five-byte compare, whose last four bytes are lea 0(%rdx), %rbx. */
int mid_instruction(bytes s) {
    uintptr_t at = (uintptr_t)lookup, later = at + s[0], left = 2;
    __asm__ volatile("cmpb $0, (%0); .byte 61; 1: .long 0x5a8d48; cmpb $0, 1(%0); loop 1b" /* @mid_instruction */
                     : "+&b"(at), "+&c"(left) : "d"(later) : "cc");
    return 0;
}
int direction(bytes s) {
    long to = (long)lookup + 512, n = 200, flag = (s[0] & 1) << 10;
    __asm__ volatile("sub $128, %%rsp; pushf; or %2, (%%rsp); popf; rep stosb; cld; add $128, %%rsp" /* @direction */
                     : "+D"(to), "+c"(n) : "r"(flag), "a"(0) : "memory", "cc");
    return 0;
}
int zero_line(bytes s) {
    __asm__ volatile("clzero" : : "a"(lookup + 64 + s[0]) : "memory"); /* @zero_line */
    return 0;
}
int file_name(bytes s) {
    char name[] = {'/', 'n', 'o', '/', 'a' + (s[0] & 15), 0};
    return sink = open(name, O_RDONLY); /* @file_name */
}
int by_value(unsigned s) { return lookup[s & 255]; /* @by_value */ }

__attribute__((target("avx2"))) int gather(bytes s, int leaks) {
    eight at = {0, 1, 2, 3, 4, 5, 6, s[0] * leaks}, found, mask = ~(eight){0};
    __asm__("vpgatherdd %1, (%2, %3, 1), %0" : "=&x"(found), "+&x"(mask) : "r"(lookup), "x"(at)); /* @gather */
    return sink = found[3] + fold(s, 32);
}
__attribute__((target("avx2"))) int masked_load(bytes s, int leaks) {
    eight mask = {-1, 0, -1, 0, -1, 0, -1, (unsigned)(s[0] * leaks) << 24 | s[1]}, found;
    __asm__("vpmaskmovd (%1), %2, %0" : "=x"(found) : "r"(lookup), "x"(mask)); /* @masked_load */
    return sink = found[3] + fold(s, 32);
}
__attribute__((target("avx2"))) int gather_from_stack(bytes s) {
    four found, mask = (four){0} - (s[0] & 1);
    __asm__ volatile("vpgatherdd %1, (%%rsp, %2, 4), %0" /* @gather_from_stack */
                     : "=&x"(found), "+&x"(mask) : "x"((four){0}));
    return 0;
}
__attribute__((target("avx2"))) int gather_secret(bytes s) {
    eight at = {7, 6, 5, 4, 3, 2, 1, 0}, found, mask = ~(eight){0};
    __asm__("vpgatherdd %1, (%2, %3, 4), %0" : "=&x"(found), "+&x"(mask) : "r"(s), "x"(at));
    return sink = found[0];
}
int avx512(bytes s) {
    if (s[0]) __asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0"); /* vpxord zmm0, zmm0, zmm0 */
    return 0;
}

/* Compares whose flags hide what they compare. No secret that is tried makes one of them true. */
typedef uint64_t words __attribute__((vector_size(16), aligned(1)));
static const words wanted = {0x0123456789abcdef, 0x0fedcba987654321};
int vector_test(bytes s) {
    __asm__ volatile("ptest %0, %0; jz 1f; nop; 1:" : : "x"(*(words *)s ^ wanted) : "cc"); /* @vector_test */
    return fold(s, 32);
}
static inline __attribute__((always_inline)) int equal_lanes(bytes s) {
    words lanes = *(words *)s;
    int mask;
    __asm__("pcmpeqq %2, %1; pmovmskb %1, %0" : "=r"(mask), "+x"(lanes) : "x"(wanted));
    return mask;
}
int vector_mask(bytes s) {
    if (equal_lanes(s) == 0xffff) sink++; /* @vector_mask */
    return fold(s, 32);
}
int adds_vector_mask(bytes s) { return equal_lanes(s) + fold(s, 32); }
int float_compare(bytes s) {
    if ((double)s[0] > 1e9 + sink) sink++; /* @float_compare */
    return fold(s, 32);
}
int rep_words(bytes s) {
    const void *a = s, *b = &wanted;
    long n = 2;
    __asm__ volatile("repe cmpsq" : "+S"(a), "+D"(b), "+c"(n) : : "cc", "memory"); /* @rep_words */
    return fold(s, 32);
}

/* State and randomness. */
int remembers(bytes s) {
    static uint8_t last;
    int found = lookup[last]; /* @remembers */
    last = s[0];
    return found + fold(s, 32);
}
int caches_first_key(bytes s) {
    static int known, total;
    if (!known++) total = fold(s, 32);
    return total;
}
int leaks_while_cold(bytes s) {
    static int calls;
    if (++calls < 4) sink = lookup[s[0]];
    return fold(s, 32);
}
int leaks_once(bytes s, int call) {
    static int calls;
    if (++calls == call) sink = lookup[s[0]]; /* @leaks_once */
    return fold(s, 32);
}
int sets_itself_up(bytes s) {
    static uint8_t *pad;
    if (!pad) {
        mmap(0, (16 + coin()) << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* It would move a new heap. */
        *(pad = malloc(1 << 22)) = coin(), sink = lookup[*pad];
    }
    sink = fold(s, 32);
    return sink + *(volatile uint8_t *)pad;
}
int sets_itself_up_slowly(bytes s, int leaks) {
    static int left = 25000;
    while (left) if (!--*(volatile int *)&left) sink = lookup[s[0] * leaks];
    return fold(s, 32);
}
int number_leaks_once(unsigned s) {
    static int calls;
    if (!calls++) sink = lookup[s & 255]; /* @number_leaks_once */
    return s;
}
int branches_once(bytes s, int call) {
    static int calls;
    if (++calls == call && s[13] == 0x5a) sink++; /* @branches_once */
    return fold(s, 32);
}
int tests_once(bytes s, int call) {
    static int calls;
    if (++calls == call && tag_of(s) == 2) sink++; /* @tests_once */
    return fold(s, 32);
}
int stores_once(bytes s, int call) {
    static int calls;
    if (++calls != call) return fold(s, 32);
    volatile int weak = tag_of(s) == 2;
    if (weak) sink++; /* @stores_once */
    return fold(s, 32);
}
int stores_evenly_once(bytes s) {
    static int calls;
    if (!calls++) sink = lookup[coin()], sink = tag_of(s) == 1, write(2, "ready", 5);
    return fold(s, 32);
}
int logs_once(bytes s) {
    static int calls;
    if (!calls++) write(2, s, 1);
    return fold(s, 32);
}
int sleeps_once(bytes s) {
    static int calls;
    if (!calls++) usleep(s[0]);
    return fold(s, 32);
}
int badly_blinded_once(bytes s) {
    static int calls;
    if (!calls++) sink = lookup[s[0] ^ (coin() & 127)]; /* @badly_blinded_once */
    return fold(s, 32);
}
int blinded(bytes s) { return lookup[(s[0] ^ coin()) & 3] + fold(s, 32); }
int badly_blinded(bytes s) { return lookup[(s[0] ^ (coin() & coin())) & 3] + fold(s, 32); /* @badly_blinded */ }
int blinded_with_rare_branch(bytes s) {
    if (s[13] == 0x5a) sink++; /* @blinded_with_rare_branch */
    return blinded(s);
}
int blinded_but_for_one_key(bytes s) {
    int weak = (uint32_t)((s[0] ^ 0x5a) - 1) >> 31;
    return lookup[coin() & 1 & (weak - 1)] + fold(s, 32);
}
int now_and_then(bytes s) { return lookup[s[0] & -(coin() < 8)] + fold(s, 32); }
int widely_blinded(bytes s) {
    int total = 0;
    for (int i = 0; i < 32; i++) total += lookup[s[i] ^ coin()];
    return total;
}
int widely_but_badly_blinded(bytes s) {
    int total = 0;
    for (int i = 0; i < 32; i++) total += lookup[s[i] ^ (coin() & 127)]; /* @widely_but_badly_blinded */
    return total;
}

/* Calls that show nothing. */
int ignores(bytes s) { return 0; }
int checks_magic(bytes s) { return (fold(s, 32) >> 20) - 22; }
int prints(bytes s) { return printf("%d", s[0]) < 0; }
int writes_to_kernel(bytes s) { return write(-1, s, 32) + fold(s, 32); }
static void *new_page(int permissions) { return mmap(0, 4096, permissions, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
static void *guarded;
static bytes current;
static void on_fault(int number) { sink = table(current), mprotect(guarded, 4096, PROT_WRITE); }
int in_handler(bytes s) {
    if (!guarded) guarded = new_page(PROT_NONE), signal(SIGSEGV, on_fault);
    current = s, mprotect(guarded, 4096, PROT_NONE);
    *(volatile char *)guarded = 1;
    return fold(s, 32);
}
int rewrites_code(bytes s) {
    static void *code;
    uint8_t load[] = {0x0f, 0xb6, 0x87, s[0], 0, 0, 0, 0xc3}; /* movzbl s[0](%rdi), %eax; ret */
    if (!code) code = new_page(PROT_READ | PROT_WRITE | PROT_EXEC);
    return ((int (*)(volatile uint8_t *))memcpy(code, load, sizeof load))(lookup) + fold(s, 32);
}
static void *work(void *s) { return (void *)(long)table(s); }
int in_thread(bytes s) {
    pthread_t thread;
    pthread_create(&thread, 0, work, (void *)s);
    return pthread_join(thread, 0) + fold(s, 32);
}
static void *rest(void *unused) { return (void *)(long)pause(); }
int start_pool(void) {
    pthread_t thread;
    return pthread_create(&thread, 0, rest, 0);
}

/* Calls that go wrong. */
int crashes(bytes s) { return *(volatile int *)((uintptr_t)lookup * (s[0] != 'b')); }
int exits(bytes s) { fputs("giving up\n", stderr), exit(3); }
int hangs(bytes s) {
    while (s[0] == 'b') sink++;
    return 0;
}
int forks_and_hangs(bytes path) {
    FILE *file = fopen((char *)path, "a");
    fork();
    fprintf(file, "%d\n", getpid()), fclose(file);
    for (;;) pause();
}
