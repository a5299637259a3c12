/* clmad: products of polynomials over GF(2). An integer product has the same bits as long as no carry reaches the next
 * bit that matters, so each factor is split into four words that hold every fourth bit. */
#include "jit/lower/lowering.h"

enum { SPACING = 4, EVERY_FOURTH_BIT = 0x11111111 };

static datum word_product(struct lowering *self, datum a, datum b)
{
    datum product = long_immediate(self, 0);
    for (unsigned place = 0; place < SPACING; place++) {
        datum terms = long_immediate(self, 0), mask = ir_immediate((uint32_t)EVERY_FOURTH_BIT << place);
        for (unsigned first = 0; first < SPACING; first++) {
            datum left = masked(self, a, (uint32_t)EVERY_FOURTH_BIT << first);
            datum right = masked(self, b, (uint32_t)EVERY_FOURTH_BIT << (place - first) % SPACING);
            terms = differ(self, terms, multiply_wide(self, left, right, false));
        }
        product = either(self, product, both(self, terms, pair(self, mask, mask)));
    }
    return product;
}

void lower_carryless_product(struct lowering *self)
{
    bool is_high = need_one(self, DOT_LO, DOT_HI) == DOT_HI;
    enum ptx_type type = take_type(self, TYPE_SET(U64));
    datum a = source(self, 1, type), b = source(self, 2, type);
    datum middle =
        differ(self, word_product(self, low_word(a), high_word(b)), word_product(self, high_word(a), low_word(b)));
    datum half = is_high
                     ? differ(self, word_product(self, high_word(a), high_word(b)), pair(self, high_word(middle), ZERO))
                     : differ(self, word_product(self, low_word(a), low_word(b)), pair(self, ZERO, low_word(middle)));
    result(self, type, differ(self, half, source(self, 3, type)));
}
