// All of its time is in mix, inlined into Mixer::twice, inlined into work.
#include <cstdint>
#include <ctime>

namespace demo {

[[gnu::always_inline]] inline uint64_t mix(uint64_t value) {
  for (int i = 0; i < 1000; ++i) __asm__ volatile("" : "+r"(value *= 3));
  return value;
}

struct Mixer {
  [[gnu::always_inline]] static uint64_t twice(uint64_t value) {
    const uint64_t once = mix(value);
    return mix(once + 1);
  }
};

[[gnu::noinline]] uint64_t work(uint64_t value) {
  for (int i = 0; i < 1000; ++i) value = Mixer::twice(value);
  return value;
}

}  // namespace demo

int main(int argc, char**) {
  uint64_t value = argc;
  while (std::clock() < CLOCKS_PER_SEC / 5) value = demo::work(value);
  return value == 42;
}
