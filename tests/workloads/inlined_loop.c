/* Spends its time in churn, which is inlined into outer. Tests know these line numbers. */
#define INLINE static inline __attribute__((always_inline))

INLINE long churn(long state) {
  for (long i = 0; i < 200000000; i++)
    __asm__ volatile("imul %0, %0 /* a long line keeps the formatter from joining it to the loop */" : "+r"(state));
  return state;
}

__attribute__((noinline, noipa)) long outer(long state) { return churn(state) + 1; }

int main(void) { return outer(3) == 0; }
