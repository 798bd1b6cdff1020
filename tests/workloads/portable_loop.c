/* Builds for any architecture, to be disassembled and never run. */
__attribute__((noinline, noipa)) long mix(long value) { return value * 31; }

long accumulate(const long* values, long count) {
  long sum = 0;
  for (long i = 0; i < count; i++) sum += mix(values[i]);
  return sum;
}

int main(void) { return 0; }
