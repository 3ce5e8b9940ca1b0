/* The old names of slurm/key_value.h, until its callers are changed. */
#include "slurm/key_value.h"
#define cryo_words cryo_key_values
#define cryo_words_cut cryo_key_values_cut
