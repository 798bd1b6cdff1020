// C++ functions that are called a known number of times, for probes.
#define KEEP __attribute__((noinline))

namespace shapes {

struct Named {
  const char* name = "wheel";
};

class Circle : public Named {
 public:
  KEEP long area(int scale) const { return radius_ * radius_ * scale + calls_; }
  KEEP long area(long scale, long extra) const { return radius_ * scale + extra + calls_; }
  KEEP bool operator<(const Circle& other) const { return radius_ < other.radius_ + calls_; }

 private:
  long radius_ = 3;
  volatile int calls_ = 0;
  int grid_[2][3] = {{1, 2, 3}, {4, 5, 6}};
};

template <typename First, typename Second>
KEEP First larger(First first, Second second) {
  return first < second ? second : first;
}

}  // namespace shapes

volatile long sink = 2;

int main() {
  const shapes::Circle circle, other;
  for (int turn = 0; turn < 3; ++turn) sink = circle.area(static_cast<int>(sink));
  for (int turn = 0; turn < 5; ++turn) sink = circle.area(sink, sink);
  sink = circle < other;
  sink = shapes::larger<long, long>(sink, sink);
  sink = shapes::larger<long, int>(sink, static_cast<int>(sink));
  return 0;
}
