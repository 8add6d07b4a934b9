/* libgomp's barriers spin for a while, and then wait on futexes. */
#include <stdio.h>

int main(void)
{
    int threads = 0;
    int total = 0;
    int tasks = 0;
#pragma omp parallel num_threads(3)
    {
#pragma omp critical
        threads++;
#pragma omp for schedule(dynamic) reduction(+ : total)
        for (int number = 1; number <= 10; number++) {
            total += number;
        }
#pragma omp single
        for (int task = 0; task < 4; task++) {
#pragma omp task
#pragma omp atomic
            tasks++;
        }
    }
    printf("%d threads, total %d, %d tasks\n", threads, total, tasks);
    return 0;
}
