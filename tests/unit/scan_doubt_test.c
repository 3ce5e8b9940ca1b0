/* Scripts whose text could mislead the scanner: uncalled functions, branches, copied files. */
#include "scanning.h"

TEST(exact_steps_and_steps_that_count_by_node_are_found)
{
    EACH(found.step_is_exact, "srun --exact topaz train", "srun -n6 -c1 a",
         "srun -n1 --exclusive a", "srun --exclusive=user a", "o=--exact; srun $o a",
         "export SLURM_EXACT=1; srun a");
    EACH(!found.step_is_exact, "srun a --exact", "srun --overlap a");
    EACH(found.step_counts_by_node, "srun --ntasks-per-node=4 a", "srun --tasks-per-node 2 a",
         "srun --ntasks-per-socket=2 a", "srun --ntasks-per-gpu 2 a", "srun --ntasks-per-node=$N a",
         "srun -n2 a; srun --ntasks-per-node=2 a");
    EACH(!found.step_counts_by_node, "srun --ntasks-per-node=1 a", "srun -n4 --ntasks-per-node=4 a",
         "srun --ntasks-per-gpu=2 --ntasks 2 a", "srun a");
}

TEST(a_function_that_is_never_called_makes_no_cryo_job)
{
    EACH(!found.profile && !found.runs_lane_program, "refresh() { cryosparcw run; }; ./ranks.sh",
         "go() { relion_refine; }; simulate", "never() { relion_refine; }",
         "function f { relion_refine; }", "f() { topaz train; }; g() { f; }",
         "f() { trap 'topaz train' EXIT; }", "f() { topaz train; }; g() { $X; }",
         "f() { topaz train; }; f() { :; }; f", "f() { topaz train; }; $D/simulate");
    EACH(found.profile && !found.runs_lane_program, "f() { cryosparcw run; }; trap f EXIT",
         "trap 'cryosparcw run' EXIT", "f() { cryosparcw run; }; export -f f; ./a",
         "f() { cryosparcw run; }; $STEP", "f() { cryosparcw run; }; eval \"$(cat a)\"",
         "trap '$X' EXIT; f() { cryosparcw run; }",
         "if [ a ]; then f() { cryosparcw run; }; else f() { ./a; }; fi; f");
    EACH(found.needs_ranks && found.steps, "f() { srun relion_refine_mpi; }; topaz train");
    EACH(found.runs_lane_program, "f() { cryosparcw run; }; g() { f; }; g");
}

TEST(a_lane_is_not_proved_where_unknown_work_may_run_in_its_place)
{
    EACH(found.profile && found.mixed_why && !found.runs_lane_program,
         "MODE=sim; case $MODE in cs) cryosparcw run;; sim) ./ranks.sh;; esac",
         "case $1 in a) ./ranks.sh;; b) echo;; *) cryosparcw run;; esac",
         "simulate; if [ a ]; then cryosparcw run; else simulate; fi",
         "if [ a ]; then . a.sh; elif [ b ]; then cryosparcw run; fi",
         "f() { cryosparcw run; }; g() { ./a; }; if [ a ]; then f; else g; fi",
         "if [ a ]; then cryosparcw run; else if [ b ]; then cryosparcw run; else ./a; fi; fi");
    EACH(found.runs_lane_program, "if check; then cryosparcw run; fi; ./a",
         "[ a ] && cryosparcw run", "if [ a ]; then ./a; cryosparcw run; else echo no; exit 1; fi",
         "case $1 in a) ./a; cryosparcw run;; b) ./b; cryosparcw run;; esac",
         "if cryosparcw run; then ./a; else ./b; fi",
         "if [ a ]; then ./a; else ./b; fi; cryosparcw run",
         "cryosparcw run; if [ a ]; then cryosparcw run; else ./b; fi");
}

TEST(any_always_threaded_program_makes_a_lane)
{
    const struct cryo_profile profile = {
        .name = "picker", .programs = (const char *const[]){"pick", NULL}, .always_threaded = true};
    struct cryo_catalog *catalog = cryo_catalog_create(&profile, 1);
    char *command[] = {"/opt/pick", "a"};
    struct cryo_scan_result found;

    assert_true(scan_with(catalog, "srun pick a").runs_lane_program);
    cryo_scan(catalog, &(struct cryo_scan_input){.argv = command, .argc = 2}, &found);
    assert_true(found.runs_lane_program);
    cryo_catalog_destroy(catalog);
}

TEST(a_default_is_unsure_once_something_may_have_set_the_variable)
{
    MIXED("source ~/.bashrc; ${LAUNCH:-} topaz extract", "module load a; ${LAUNCH-} topaz extract",
          "conda activate a; : ${L:=}; $L topaz extract", "ml a; ${L:-nice -n 5} topaz extract",
          "eval \"$(spack load --sh a)\"; ${P:-topaz} extract", "ml a; ${DRY:+echo would} simulate",
          "ml a; ${L:+srun} topaz extract", "ml a; srun ${OPTIONS:-} topaz extract");
    PLAIN("${LAUNCH:-} topaz extract; module purge", "ml a; L=; ${L:-} topaz extract",
          "ml a; relion_refine --j ${THREADS:-4}", "ml a; ${RELION_HOME:-/opt}/bin/relion_refine",
          "ml a; export OMP_NUM_THREADS=${OMP_NUM_THREADS:-4}",
          "ml a; . ${C:-/opt/conda}/etc/profile.d/conda.sh; cd \"${D:-.}\"",
          "ml a; apptainer exec ${B:+-B $B} ${SIF:-a.sif} topaz train");
    EACH(found.threads == 4, "ml a; relion_refine --j ${THREADS:-4}");
}

TEST(a_name_that_may_do_no_work_is_not_recognised)
{
    EACH(!found.profile, ". ./funcs.sh; relion_env; simulate", "source $F; AreTomo_setup",
         ". ~/.bashrc; relion_env", "cryodrgn", "/opt/bin/cryodrgn_utils >usage; simulate");
    EACH(found.profile, ". ./funcs.sh; relion_refine", ". ./funcs.sh; /opt/relion_launch",
         ". ./funcs.sh; srun relion_launch", "relion_launch; . ./funcs.sh");
    EACH(found.needs_ranks, ". ./funcs.sh; relion_submit_mpi");
    PLAIN("cryodrgn; cryodrgn train_vae a");
}

TEST(a_lane_program_or_a_help_option_excuses_nothing_else)
{
    MIXED("topaz extract; cryosparcw call ./ranks.sh -h node1", "cryosparcw call a --version",
          "conda install a help", "scontrol update -h");
    PLAIN("cryosparcw --help", "cryosparcw help", "conda --version", "topaz train a -h");
    EACH(found.needs_ranks, "mpirun -np 4 cryosparcw run", "n=2; mpiexec -n $n cryosparcw run");
    EACH(!found.needs_ranks, "mpirun -np 1 cryosparcw run");
}

TEST(a_file_that_is_copied_is_written)
{
    EACH(found.reads_task_count,
         "echo $SLURM_NTASKS >n.txt; mv n.txt m.txt; topaz train -n $(cat m.txt)",
         "echo $SLURM_NTASKS >n; cp -p n a/m; ln -sf a/m k; ctffind <k",
         "echo $SLURM_NTASKS >n; rsync n m -a; ctffind <m");
    MIXED("cp ranks.sh activate; source activate", "mv a e/bin/activate; . e/bin/activate",
          "ln -s a ~/.bashrc; . ~/.bashrc", "cp a/activate e/bin/; . e/bin/activate",
          "install -m 755 a unblur; ./unblur", "cp a topaz; ./topaz train");
    PLAIN("cp -r a /scratch/relion; relion_refine", "cp /opt/AreTomo3 $T/; $T/AreTomo3",
          "env >log; cp log .; topaz train -o .");
}

TEST(a_thread_count_is_the_largest_that_it_could_be_or_is_mixed)
{
    EACH(found.threads == 16 && !found.mixed_why,
         "if [ a ]; then J=16; else J=2; fi; relion_refine --j $J",
         "J=16; [ a ] && J=1; topaz train -j$J",
         "case $1 in a) J=2;; b) J=16;; *) J=9;; esac; export OMP_NUM_THREADS=$J",
         "J=16; [ a ] && J=$SLURM_CPUS_PER_TASK; topaz train --num-workers=$J");
    MIXED("N=$((8*2)); relion_refine --j $N", "topaz train -j$(cat n)", "relion_refine --j=$UNSET",
          "export OMP_NUM_THREADS=$((8*2))", "for j in 2 16; do relion_refine --j $j; done",
          "J=$(cat n); [ a ] && J=2; relion_refine --j $J",
          "J=$((8*2)); [ a ] && J=$(nproc); relion_refine --j $J",
          "o='--j 16 --gpu'; [ a ] && o='--j 1 --gpu'; relion_refine $o",
          "[ a ] && J=2; relion_refine --j ${J:-16}", "relion_refine --j $((SLURM_NTASKS * 2))");
    PLAIN("relion_refine --j ${SLURM_CPUS_PER_TASK:-4}", "relion_refine --jitter=$X --j 2",
          "unset OMP_NUM_THREADS", "topaz train -j -1",
          "if [ a ]; then J=$SLURM_CPUS_PER_TASK; else J=$(nproc); fi; relion_refine --j $J");
}

TEST(a_variable_that_is_not_exported_only_carries_the_size)
{
    EACH(!found.mixed_why && !found.reads_task_count, "NODE=$SLURM_JOB_NODELIST; echo \"on $NODE\"",
         "G=$SLURM_GPUS_ON_NODE; echo $G; topaz train", "N=$SLURM_NTASKS; echo $N",
         "f() { local n=$((SLURM_NTASKS * 2)); echo $n; }; f");
    EACH(found.reads_task_count, "set -a; N=$SLURM_NTASKS", "set -eo allexport; N=$SLURM_NTASKS",
         "#!/bin/bash -a\nN=$SLURM_NTASKS", "N=$SLURM_NTASKS topaz train",
         "env N=$SLURM_NTASKS topaz train", "IMAGE=$SLURM_NTASKS", "N=$SLURM_NTASKS; export N",
         "export N; N=$SLURM_NTASKS", "declare -x N=$SLURM_NTASKS", "setenv N $SLURM_NTASKS",
         "MKL_NUM_THREADS=$SLURM_NTASKS", "N=$SLURM_NTASKS; M=$N; topaz train -n $M");
    MIXED("G=$SLURM_GPUS_ON_NODE; topaz train -g $G", "N=$SLURM_NNODES; [ $N = 1 ]");
}

TEST(a_script_may_ask_whether_a_cpu_count_is_set)
{
    PLAIN(
        "if [ -n \"$SLURM_CPUS_PER_TASK\" ]; then export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK; fi",
        "test -z \"${SLURM_CPUS_PER_TASK:-}\" || date", "[[ -v SLURM_CPUS_PER_TASK ]]",
        "[[ -d a && $SLURM_CPUS_ON_NODE ]]", "[ \"$SLURM_CPUS_PER_TASK\" != \"\" ]",
        "[ -n \"${SLURM_CPUS_PER_TASK+x}\" ]",
        "relion_refine ${SLURM_CPUS_PER_TASK:+--j $SLURM_CPUS_PER_TASK}");
    MIXED("[[ -n $SLURM_CPUS_PER_TASK && $SLURM_CPUS_PER_TASK > 4 ]]",
          "[ 4 = $SLURM_CPUS_PER_TASK ]", "[ $SLURM_CPUS_PER_TASK = 4 ]", "[ -n \"$SLURM_GPUS\" ]");
}

TEST(everyday_housekeeping_is_plain)
{
    PLAIN("conda init bash; conda config --show", "eval \"$($CONDA_EXE shell.bash hook)\"",
          "eval \"$(\"$MAMBA_EXE\" shell hook -s bash)\"", "apptainer pull a.sif docker://a",
          "srun --container-image=a --container-mounts /a:/a --container-writable topaz train",
          "awk '{print $1}' filesystem.txt", "printenv | grep CUDA || echo none",
          "env | grep -q CUDA && echo yes || echo no", "export SLURM_CPU_BIND=none",
          "unset SLURM_CPU_BIND", "exec {fd}>log; exec {fd}>&-", "exec 200>lock",
          "echo $SLURM_NTASKS | mail -s \"on $SLURM_JOB_NODELIST\" me", "b=$(tput bold)");
    MIXED("awk 'BEGIN { system (\"a\") }'", "export SLURM_CPU_BIND=map_cpu:0,9",
          "apptainer build a b", "env | grep -q NNODES=2 && echo two && topaz train",
          "topaz train -n $(env | grep -q NNODES=2 && echo 2)",
          "env | grep -q NNODES=2 && echo 2 >n; ctffind <n");
}

RUN(T(exact_steps_and_steps_that_count_by_node_are_found),
    T(a_function_that_is_never_called_makes_no_cryo_job),
    T(a_lane_is_not_proved_where_unknown_work_may_run_in_its_place),
    T(any_always_threaded_program_makes_a_lane),
    T(a_default_is_unsure_once_something_may_have_set_the_variable),
    T(a_name_that_may_do_no_work_is_not_recognised),
    T(a_lane_program_or_a_help_option_excuses_nothing_else), T(a_file_that_is_copied_is_written),
    T(a_thread_count_is_the_largest_that_it_could_be_or_is_mixed),
    T(a_variable_that_is_not_exported_only_carries_the_size),
    T(a_script_may_ask_whether_a_cpu_count_is_set), T(everyday_housekeeping_is_plain))
