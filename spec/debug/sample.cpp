/* The specs find lines by the words in their comments. */
namespace shapes {
enum class Corner : unsigned char { sharp, round = 200 };
struct Base {
  long tag = 9;
  static int made;
};
int Base::made = 4;
template <class Size> class Box : public Base {
public:
  Size sides[2] = {2, 3};
  Corner corner = Corner::round;
  Size Box::*unused = nullptr;
  __attribute__((noinline)) Size area(const Size &scale) const {
    auto scaled = [&](Size side) {
      return side * scale; /* LAMBDA */
    };
    return scaled(sides[0]) * sides[1]; /* METHOD */
  }
};
} // namespace shapes

int main() {
  shapes::Box<short> box;
  short *volatile nothing = nullptr;
  return box.area(*nothing); /* AREA */
}
