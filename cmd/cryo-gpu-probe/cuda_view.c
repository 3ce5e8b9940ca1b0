/* Lists the GPUs as a CUDA program would count them, without opening a context. */
#include "views.h"

#ifdef CRYO_HAS_CUDA

#include <ctype.h>
#include <cuda_runtime_api.h>

json_t *cryo_cuda_view(void)
{
    json_t *devices = json_array();
    int count = 0;
    cudaError_t result = cudaGetDeviceCount(&count);

    for (int i = 0; result == cudaSuccess && i < count; i++) {
        char pci[CRYO_PCI_SIZE] = "";

        result = cudaDeviceGetPCIBusId(pci, (int)sizeof pci - 1, i);
        for (char *at = pci; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        json_array_append_new(devices, json_string(pci));
    }
    if (result == cudaSuccess || result == cudaErrorNoDevice)
        return json_pack("{s:o}", "devices", devices);
    json_decref(devices);
    return json_pack("{s:o}", "problem",
                     json_sprintf("CUDA error %d: %s", (int)result, cudaGetErrorString(result)));
}

#else

json_t *cryo_cuda_view(void)
{
    return json_pack("{s:s}", "problem", "the probe was built without the CUDA toolkit");
}

#endif
