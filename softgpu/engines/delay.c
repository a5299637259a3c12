/* Random delays, which break the orders that a program or a driver has only by luck. Each channel draws its own. */
#include "softgpu/engines/channel.h"

enum {
    DELAYED_ONE_IN = 4,
    SHORTEST_DELAY_NS = 16000,
    DOUBLINGS = 8, /* so the longest is 2 ms */
};

void delay_seed(struct channel *channel)
{
    channel->delay_state = settings.delay_seed * CHIP_CHANNELS + channel->description.token;
}

uint64_t delay_draw(struct channel *channel)
{
    if (!settings.delay_seed || rand_r(&channel->delay_state) % DELAYED_ONE_IN)
        return 0;
    return chip_nanoseconds() + ((uint64_t)SHORTEST_DELAY_NS << rand_r(&channel->delay_state) % DOUBLINGS);
}
