/* usage: gpu-burn SECONDS   Keeps the first GPU busy, and waits for it as a real program does. */
#include <cstdio>
#include <cstdlib>
#include <ctime>

__global__ void burn(long long cycles)
{
    for (const long long start = clock64(); clock64() - start < cycles;)
        continue;
}

int main(int argc, char **argv)
{
    const time_t end = time(nullptr) + (argc > 1 ? atoi(argv[1]) : 5);
    cudaError_t result = cudaSuccess;

    while (result == cudaSuccess && time(nullptr) < end) {
        burn<<<1, 1>>>(1000000000);
        result = cudaGetLastError();
        if (result == cudaSuccess)
            result = cudaDeviceSynchronize();
    }
    if (result != cudaSuccess)
        fprintf(stderr, "gpu-burn: %s\n", cudaGetErrorString(result));
    return result != cudaSuccess;
}
