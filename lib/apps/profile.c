/* The built-in profiles. docs/recognition.md says what each was checked against. */
#include "apps/profile.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

const struct cryo_profile cryo_builtin_profiles[] = {
    {
        .name = "cryosparc",
        .programs = LIST("cryosparcw run"),
        .servers = LIST("cryosparcm start|restart"),
        .idle_types = LIST("rtp_worker", "class_2D_streaming", "homo_refine_streaming"),
        .gpu_setting = "Number of GPUs",
        .job_file = "job.json",
        .restarts_from = "CryoSPARC",
        .no_huge_pages = true,
        .always_threaded = true,
        .may_wait = true,
    },
    {
        .name = "relion",
        .programs = LIST("relion_*"),
        .ranked_programs = LIST("relion_*_mpi"),
        .servers = LIST("relion", "relion_manualpick", "relion_schemegui.py", "relion_scheduler",
                        "relion_schemer", "relion_it.py", "relion_python_tomo_pick",
                        "relion_python_tomo_view", "relion_python_tomo_exclude_tilt_images",
                        "relion_python_dynamight explore-latent-space"),
        .ignored = LIST("relion_display", "relion_pipeliner", "relion_python_fetch_weights"),
        .thread_flags = LIST("--j", "--n-threads", "--topaz_workers"),
        .led_programs = LIST("relion_refine_mpi"),
        .peer_programs = LIST("relion_autopick_mpi", "relion_run_motioncorr_mpi"),
        .gpu_flag = "--gpu",
        .why_all_gpus =
            "ranks that each see one GPU believe that they share it, and run out of memory",
        .control_flag = "--pipeline_control",
        .failure_marker = "RELION_JOB_EXIT_FAILURE",
        .success_marker = "RELION_JOB_EXIT_SUCCESS",
    },
    {
        .name = "scipion",
        .ranked_programs = LIST("pw_protocol_run.py", "pw_protocol_mpirun.py",
                                "scipion runprotocol", "scipion3 runprotocol"),
        .servers = LIST("scipion -|manager|project|last|here|viewer|view|show",
                        "scipion3 -|manager|project|last|here|viewer|view|show"),
        .may_wait = true, /* for steps that it submits as jobs of their own */
    },
    {
        .name = "warptools",
        .programs = LIST("WarpTools", "WarpWorker*", "MTools", "MCore", "Noise2Map", "Noise2Mic",
                         "Noise2Tomo", "Noise2Half", "EstimateWeights", "Frankenmap"),
        .ignored = LIST("WarpTools helpgpt"),
        .may_wait = true, /* for the workers that it submits */
    },
    {
        .name = "cryodrgn",
        .programs = LIST("cryodrgn", "cryodrgn_utils"),
        .servers = LIST("cryodrgn filter|dashboard"),
        .thread_flags = LIST("--num-workers", "--max-threads"),
        .thread_variables = LIST("OMP_NUM_THREADS"),
    },
    {
        .name = "motioncor",
        .programs = LIST("MotionCor2*", "MotionCor3*", "motioncor2", "motioncor3"),
    },
    {
        .name = "aretomo",
        .programs = LIST("AreTomo*", "aretomo", "aretomo2", "aretomo3"),
    },
    {
        /* An unrelated program has the same name, so the subcommand matters. */
        .name = "topaz",
        .programs =
            LIST("topaz train|extract|segment|denoise|denoise3d|preprocess|normalize|downsample",
                 "topaz.main train|extract|segment|denoise|denoise3d|preprocess|normalize|"
                 "downsample"),
        .servers = LIST("topaz gui"),
        .thread_flags = LIST("-j", "--num-threads", "--num-workers"),
    },
    {
        /* Its manual advises more workers (-nc) than cores, so they are no count to protect. */
        .name = "cryolo",
        .programs =
            LIST("cryolo_train.py", "cryolo_predict.py", "cryolo_evaluation.py",
                 "cryolo_gui.py train|predict|evaluation", "janni_denoise.py train|denoise"),
        .servers = LIST("cryolo_gui.py -|boxmanager", "cryolo_boxmanager.py", "napari_boxmanager"),
    },
    {
        .name = "modelangelo",
        .programs = LIST("model_angelo build|build_no_seq|refine|hmm_search|evaluate|"
                         "eval_per_resid"),
        .thread_variables = LIST("OMP_NUM_THREADS"),
    },
    {
        .name = "ctffind",
        .programs = LIST("ctffind", "ctffind4*", "ctffind5*", "ctffind-*"),
        .thread_flags = LIST("-j"),
    },
    {
        /* Its programs with everyday names (simulate, resample, resize) are left out. */
        .name = "cistem",
        .programs = LIST("unblur", "refine2d", "refine3d", "reconstruct3d", "merge2d", "merge3d",
                         "refine_ctf", "find_particles", "prepare_stack", "match_template",
                         "match_template_gpu", "refine_template", "make_template_result"),
        .servers = LIST("cisTEM", "cisTEM_display", "cisTEM_job_control"),
    },
    {.name = NULL},
};

bool cryo_names_have(const char *const *names, const char *name)
{
    for (; names && *names; names++)
        if (**names == *name && strcmp(*names, name) == 0)
            return true;
    return false;
}
