// GCC's OpenACC: Jacobi steps with a reduction on an asynchronous queue, against the same loops on the CPU.
#include <openacc.h>
#include <stdio.h>
#include <string.h>

enum { SIDE = 48, STEPS = 6 };

static double plate[SIDE][SIDE], next[SIDE][SIDE], wanted[SIDE][SIDE];

// Every value is a short binary fraction, so the sum is the same in any order.
static double relax(bool offloads, int *steps_on_gpu)
{
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            plate[i][j] = (i * 7 + j * 13) % 16;
    double heat = 0;
    int on_gpu = 0;
#pragma acc data copy(plate, heat, on_gpu) create(next) if (offloads)
    {
        for (int step = 0; step < STEPS; step++) {
#pragma acc parallel loop collapse(2) async(1) if (offloads)
            for (int i = 1; i < SIDE - 1; i++)
                for (int j = 1; j < SIDE - 1; j++)
                    next[i][j] = (plate[i - 1][j] + plate[i + 1][j] + plate[i][j - 1] + plate[i][j + 1]) / 4;
#pragma acc parallel loop collapse(2) reduction(+ : heat) num_gangs(4) async(1) if (offloads)
            for (int i = 1; i < SIDE - 1; i++)
                for (int j = 1; j < SIDE - 1; j++)
                    heat += plate[i][j] = next[i][j];
#pragma acc parallel num_gangs(1) copy(on_gpu) async(1) if (offloads)
            on_gpu += acc_on_device(acc_device_nvidia);
        }
#pragma acc wait
    }
    *steps_on_gpu = on_gpu;
    return heat;
}

int main()
{
    int steps_on_gpu;
    double wanted_heat = relax(false, &steps_on_gpu);
    memcpy(wanted, plate, sizeof wanted);
    double heat = relax(true, &steps_on_gpu);
    printf("heat %.17g, on the CPU %.17g; %d of %d steps ran on the GPU\n", heat, wanted_heat, steps_on_gpu, STEPS);
    bool passed = steps_on_gpu == STEPS && heat == wanted_heat && !memcmp(wanted, plate, sizeof wanted);
    puts(passed ? "PASS" : "FAIL");
    return !passed;
}
