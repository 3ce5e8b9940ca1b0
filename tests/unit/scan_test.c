/* Which programs a script is found to run, and what it is found to ask of its steps. */
#include "scanning.h"

/* app is NULL for scripts that must not be recognised. */
static void assert_all(const char *app, const char *const *scripts)
{
    for (; *scripts; scripts++) {
        const struct cryo_scan_result found = scan(*scripts);

        if (!cryo_equal(found.profile ? found.profile->name : NULL, app) || found.incomplete)
            fail_msg("not %s: %s", app ? app : "ignored", *scripts);
    }
}

#define ALL(app, ...) assert_all(app, (const char *const[]){__VA_ARGS__, NULL})

TEST(each_application_is_known_by_its_programs)
{
    ALL("cryosparc", "/opt/w/bin/cryosparcw run --project P1 --job J16 > J16/job.log 2>&1");
    ALL("relion", "relion_refine --j 4", "`which relion_run_motioncorr_mpi` --i x",
        "relion_tomo_align");
    ALL("scipion", "python3 /a/pyworkflow/apps/pw_protocol_run.py p db 2",
        "scipion3 runprotocol x");
    ALL("warptools", "WarpTools fs_motion_and_ctf", "\"/opt/warp/WarpWorker2\" -d 0", "MCore");
    ALL("cryodrgn", "cryodrgn train_vae p.mrcs");
    ALL("motioncor", "MotionCor2_1.6.4_Cuda118_Mar312023 -Gpu 0", "MotionCor3");
    ALL("aretomo", "AreTomo_1.2.5_Cuda102 -InMrc a", "AreTomo3");
    ALL("topaz", "topaz train", "python -m topaz.main denoise");
    ALL("cryolo", "cryolo_predict.py -c c", "cryolo_gui.py --ignore-gooey train");
    ALL("modelangelo", "model_angelo build -v map", "python -m model_angelo build_no_seq");
    ALL("ctffind", "ctffind <<EOF\na.mrc\nEOF", "ctffind4");
    ALL("cistem", "refine3d < answers", "unblur");
}

TEST(a_program_counts_wherever_a_shell_would_run_it)
{
    ALL("relion", "cd x && relion_refine", "a | relion_refine", "(a; relion_refine) &",
        "if relion_refine; then a; fi", "for i in 1 2; do relion_refine; done", "! relion_refine",
        "f() { relion_refine; }; f", "function f { relion_refine; }; f", "out=$(relion_refine)",
        "echo \"$(relion_refine)\"", "echo `relion_refine`", "A=1 B=\"x y\" relion_refine",
        "2>log >out relion_refine", "\"relion_\"'refine'", "relion_\\\nrefine",
        "case $1 in a|b) relion_refine;; esac", "case x in a) ;; esac\nrelion_refine",
        "diff <(relion_refine) x", "echo a#b; relion_refine", "echo $((1 << 2))\nrelion_refine",
        "((i <<= 1))\nrelion_refine", "cat <<-'E' >x\n\tit's\n\tE\nrelion_refine",
        "echo ${#x} $# \"'\"; relion_refine", "bash <<EOF\nrelion_refine\nEOF",
        "#!/bin/tcsh\nset c = relion_refine\n$c", "#!/usr/bin/env bash\r\nrelion_refine\r\n",
        "[[ -e x ]] && relion_refine",
        "#!/bin/tcsh\nswitch ($1)\ncase gpu:\nbreaksw\nendsw\nrelion_refine",
        "run() { echo \"+ $*\"; \"$@\"; }\nrun relion_refine", "echo $'\\''; relion_refine");
}

TEST(a_program_counts_through_variables)
{
    ALL("cryosparc", "w=/a/cryosparcw; $w run", "export C=\"cryosparcw run --job J1\"\n$C",
        "C='cryosparcw run'; echo $C; eval \"$C\"", "eval  cd  x \";\"  cryosparcw  run\n",
        "C=(cryosparcw run); \"${C[@]}\"", "C=cryosparcw; C+=' run'; $C",
        "C=cryosparcw; C=\"$C run\"; ${C}", "$WORKER run", "$ROOT/bin/cryosparcw run",
        "${BIN}cryosparcw run", "${W:-cryosparcw} run", "$(which cryosparcw) run",
        "$(command -v cryosparcw) run", "$LAUNCH -n 1 cryosparcw run",
        "$(dirname $0)/cryosparcw run", "C=(\n  cryosparcw\n  run\n)\n\"${C[@]}\"");
    ALL("topaz", "\"$@\"", "srun $1 $2");
}

TEST(a_program_counts_behind_a_prefix)
{
    ALL("relion", "srun -n 4 --mpi pmix -l --exclusive relion_refine", "srun -n4 -- relion_refine",
        "mpirun --mca btl self -x A --oversubscribe -np 5 relion_refine_mpi",
        "mpiexec.hydra -genv A 1 -n $N relion_refine_mpi", "env -u A B=1 nice -n 5 relion_refine",
        "time timeout -k 5 1h stdbuf -oL relion_refine", "taskset -c 0-3 relion_refine",
        "exec numactl --interleave=all relion_refine", "bash -lc 'cd x; relion_refine'",
        "bash -eo pipefail -c \"srun relion_refine\"", "conda run -n e relion_refine",
        "apptainer exec --nv -B /a:/b x.sif relion_refine", "singularity run $SIF relion_refine",
        "docker run --rm --gpus all -v /a:/a image relion_refine", "ls | xargs -P 4 relion_refine",
        "srun $OPTIONS relion_refine", "apptainer exec $BINDS x.sif relion_refine",
        "sg lab -c 'cd x; relion_refine'", "flock lock -c relion_refine",
        "srun apptainer exec x.sif bash -c 'relion_refine'");
}

TEST(a_mention_does_not_count)
{
    ALL(NULL, "# relion_refine", "a # ; relion_refine", "echo relion_refine",
        "echo 'a; relion_refine'", "echo \"a\nrelion_refine\"", "grep relion_refine log",
        "module load relion", "a /data/relion_refine/x", "/opt/relion_4/bin/other",
        "a > relion_refine", "a \\\n relion_refine", "cat <<EOF\nrelion_refine\nEOF",
        "which relion_refine", "ldd $(which relion_refine)", "command -v relion_refine",
        "c=relion_refine", "c=relion_refine; c=other; $c", "srun -J relion_refine other",
        "mpirun other relion_refine", "case x in relion_refine) a;; relion_b) b;; esac",
        "relion_step() { a; }", "[[ a && relion_refine ]]",
        "for p in relion_refine; do echo $p; done", "x=(a\nrelion_refine)",
        "relion_refine --version", "./relion_job.sh", "bash relion_class3d",
        "python AreTomo_batch.py", "log() { echo \"$@\"; }; log relion_refine",
        "sbatch relion_refine", "#!/usr/bin/python3\nrelion_refine = 1", "bash -n relion_refine",
        "cryosparcw connect", "topaz run", "mtools", "simulate", "apptainer pull relion_4",
        "a 2>&1 relion_refine");
}

TEST(masters_and_guis_are_servers)
{
    assert_true(scan("cryosparcm start").starts_server && scan("relion &").starts_server);
    assert_true(scan("cryolo_gui.py").starts_server && scan("scipion3").starts_server);
    assert_true(scan("cryodrgn filter out").starts_server);
    assert_false(scan("cryosparcm cli x").starts_server || scan("relion --version").starts_server);
}

TEST(ranks_are_found_even_on_a_branch_not_taken)
{
    assert_true(scan("relion_refine_mpi").needs_ranks && scan("mpirun x; unblur").needs_ranks);
    assert_true(scan("if a; then R='mpirun -n 5'; else R=; fi; $R relion_refine").needs_ranks);
    assert_true(scan("P=relion_refine_mpi; [ a ] && P=relion_refine; $P").needs_ranks);
    assert_false(scan("relion_refine; echo mpirun").needs_ranks);
    assert_false(scan("mpirun cryosparcw run").needs_ranks);
}

TEST(counts_that_steps_rely_on_are_found)
{
    assert_int_equal(scan("srun -n 3 --cpus-per-task=4 a; srun -c8 b").step_cpus, 12);
    assert_int_equal(scan("N=6; srun --ntasks $N a").step_tasks, 6);
    assert_int_equal(scan("mpirun --map-by node:PE=6 a").step_cpus_per_task, 6);
    assert_int_equal(scan("srun -N2 a").step_nodes, 2);
    assert_int_equal(scan("srun a -n 9").step_tasks, 0);
    assert_true(scan("srun -n $(nproc) a").step_size_unknown);
    assert_false(scan("srun -n $SLURM_NTASKS -c ${SLURM_CPUS_PER_TASK:-1} a").step_size_unknown);
    assert_true(scan("for i in 1 2; do srun -n1 a & done").steps_overlap);
    assert_true(scan("srun a & srun b").steps_overlap);
    assert_true(scan("f() { srun a; }; f & f & wait").steps_overlap);
    assert_false(scan("for i in 1; do b; done; srun a & monitor & wait").steps_overlap);
    assert_true(scan("L=srun; [ a ] && L=; $L a").step_inherits_tasks);
    assert_true(scan("srun -n1 -w g2 a").step_inherits_tasks);
    assert_true(scan("srun a | srun b").steps_overlap && scan("xargs srun a").steps_overlap);
    assert_false(scan("monitor & srun a &> log").steps_overlap);
}

TEST(thread_counts_and_the_variables_behind_them_are_found)
{
    assert_int_equal(scan("relion_refine --j 6 --jitter 9").threads, 6);
    assert_int_equal(scan("T=7; topaz train --num-workers=$T").threads, 7);
    assert_int_equal(scan("export OMP_NUM_THREADS=9").threads, 9);
    assert_int_equal(scan("ctffind -j4; make -j 32").threads, 4);
    assert_true(scan("relion_refine --j $SLURM_NTASKS").reads_task_count);
    assert_true(scan("ctffind <<E\n${SLURM_NPROCS}\nE").reads_task_count);
    assert_false(
        scan("# $SLURM_NTASKS\necho $SLURM_NTASKS\nenv | grep SLURM_NTASKS").reads_task_count);
    assert_true(scan("m=$((SLURM_MEM_PER_CPU * 2)); relion_refine --m $m").reads_mem_per_cpu);
    assert_true(scan("echo $SLURM_MEM_PER_CPU; relion_refine").reads_mem_per_cpu);
}

TEST(the_job_type_comes_from_the_subcommand_or_the_program)
{
    assert_string_equal(scan("relion_refine_mpi --o x").type, "relion_refine");
    assert_string_equal(scan("cryodrgn train_vae x").type, "train_vae");
    assert_string_equal(scan("cryosparcw run").type, "");
}

TEST(a_name_is_not_proof)
{
    ALL(NULL, "relion_env() { export A=1; }; relion_env", "relion_refine() { :; }\nrelion_refine",
        "function cryodrgn { echo no; }; c=cryodrgn; $c train_vae", "cryodrgn -h",
        "cryodrgn train_vae -h >/dev/null", "relion_refine --help --j 4", "MotionCor2 -help",
        "MotionCor2 -Help", "topaz train --h", "topaz train --hel", "topaz --help train",
        "cryodrgn -V", "cryodrgn --vers", "WarpTools help", "cryosparcw run --help",
        "srun relion_refine_mpi --version", "H=-h; cryodrgn $H", "relion_wrapper -h",
        "match_template --target t.mrc --template r.mrc", "unblur a.png b.png",
        "refine3d in.ply out.ply 3", "merge2d -o x y");
    ALL("relion", "relion_refine --o help", "relion_refine --helix", "relion_refine --verb 1");
    ALL("cistem", "match_template 10.0.0.1 3000 code");
}

TEST(a_function_is_read_with_the_arguments_of_each_call)
{
    ALL("relion", "go() { p=$1; shift; $p \"$@\"; }; go relion_refine --j 2",
        "go() { echo $1; shift; \"$@\"; }; go name relion_refine",
        "eval 'f() { \"$@\"; }'; f relion_refine", "trap 'relion_refine' EXIT");
    assert_int_equal(scan("f() { relion_refine --j $1; }; f 3; f 9; f 5").threads, 9);
    assert_int_equal(scan("f() { srun a; }; f; f").steps, 2);
    assert_int_equal(scan("for i in 1 2; do n=$i; srun a; done").steps, 1);
    assert_string_equal(scan("f() { topaz train; }; relion_refine; f").profile->name, "relion");
}

TEST(a_lane_and_its_steps_are_found_in_a_mixed_script_too)
{
    EACH(found.runs_lane_program && found.mixed_why, ". site.sh; cryosparcw run",
         "fi; cryosparcw run", "a | b & c & $X/cryosparcw run", "for x (a b); cryosparcw run");
    EACH(!found.runs_lane_program, "relion_refine", "cryosparcw connect", "echo cryosparcw run");
    EACH(found.step_runs_other, "srun simulate; cryosparcw run", "srun hostname",
         "srun -n $SLURM_NTASKS relion_refine", "srun bash -c 'cryosparcw run; simulate'",
         "L=srun; [ a ] && L=; $L simulate");
    EACH(!found.step_runs_other, "srun cryosparcw run", "srun -n2 simulate", "simulate",
         "srun env A=1 bash -c 'cd x; cryosparcw run'", "srun --version");
    EACH(found.step_sets_memory && !found.reads_mem_per_cpu, "srun --mem-per-cpu 2G a",
         "srun --mem-per-cpu=$M a");
}

TEST(a_command_without_a_script_is_read_like_one_in_a_script)
{
    char *ranks[] = {"env", "A=1", "/opt/relion_refine_mpi", "--j", "6"};
    char *shell[] = {"bash", "-c", "cd x; simulate; topaz train"};
    struct cryo_scan_result found;

    cryo_scan(usual_catalog(), &(struct cryo_scan_input){.argv = ranks, .argc = 5}, &found);
    assert_true(found.needs_ranks && found.threads == 6 && !found.mixed_why);
    cryo_scan(usual_catalog(), &(struct cryo_scan_input){.argv = shell, .argc = 3}, &found);
    assert_string_equal(found.type, "train");
    assert_string_equal(found.mixed_by, "simulate");
}

RUN(T(each_application_is_known_by_its_programs), T(a_program_counts_wherever_a_shell_would_run_it),
    T(a_program_counts_through_variables), T(a_program_counts_behind_a_prefix),
    T(a_mention_does_not_count), T(masters_and_guis_are_servers),
    T(ranks_are_found_even_on_a_branch_not_taken), T(counts_that_steps_rely_on_are_found),
    T(thread_counts_and_the_variables_behind_them_are_found),
    T(the_job_type_comes_from_the_subcommand_or_the_program), T(a_name_is_not_proof),
    T(a_function_is_read_with_the_arguments_of_each_call),
    T(a_lane_and_its_steps_are_found_in_a_mixed_script_too),
    T(a_command_without_a_script_is_read_like_one_in_a_script))
