unsigned sum(unsigned x, unsigned y) { return (x ^ y) + 2 * (x & y); }
