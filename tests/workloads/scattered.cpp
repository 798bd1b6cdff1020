// Its code is all in one section, and that of the inlined call is in several pieces.
namespace other {

volatile int sink;

[[gnu::always_inline]] inline void mix(int value) {
  if (__builtin_expect(value == 7, 0))
    for (int i = 0; i < sink; ++i) sink = i;
  sink = value;
}

void work(int rounds) {
  for (int i = 0; i < rounds; ++i) {
    mix(sink);
    sink = i;
  }
}

}  // namespace other
