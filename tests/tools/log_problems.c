/* log_problems ROOT: logs what cuInit logs when it finds no GPU, for a made-up system. */
#include "kmd-interface/probe.h"

int main(int count, char **arguments)
{
    probe_log_problems(arguments[count - 1]);
    return 0;
}
