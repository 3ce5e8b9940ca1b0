/* What limits, reservations, busy nodes and nodes that are down do to a decision. */
#include "filter/record.h"
#include "unit.h"

enum {
    USER = 1000
};

/* Two nodes of 20 CPUs and 4 GPUs, and one of 64 and 4, each in its partition and in "all". */
static struct world {
    struct cryo_cluster *cluster;
    struct cryo_occupancy *occupancy;
    struct cryo_accounting *accounting;
    struct cryo_site site;
    struct cryo_qos qos;
    struct cryo_association account;
    struct cryo_association member;
    struct cryo_submission job;
    struct cryo_decision decision;
    char record[CRYO_RECORD_SIZE];
} w;

static int set_up(void **state)
{
    static const char rules[] = "{\"gpu_types\": {\"a\": {\"vram\": \"24G\"}, \"b\": {\"vram\": "
                                "\"48G\"}}, \"job_types\": {\"big\": {\"min_mem\": \"90G\"}}}";
    static const struct cryo_node_info nodes[] = {
        {"b1", "all,big", "gpu:a:2,gpu:b:2", NULL, 64, 2, 1, 1024000, 0},
        {"g1", "all,gpu", "gpu:4", NULL, 20, 2, 1, 512000, 0},
        {"g2", "all,gpu", "gpu:4", NULL, 20, 2, 1, 512000, 0}};
    static char *const partitions[] = {"gpu", "big", "all"};
    struct cryo_error error;

    w = (struct world){
        .cluster = cryo_cluster_create(),
        .qos = {.name = "normal", .limits = cryo_limits_none()},
        .account = {2, 1, CRYO_NO_USER, "lab", NULL, "normal", cryo_limits_none()},
        .member = {3, 2, USER, "lab", NULL, "normal", cryo_limits_none()},
    };
    for (size_t i = 0; i < CRYO_COUNT(nodes); i++)
        cryo_cluster_add_node(w.cluster, &nodes[i]);
    for (size_t i = 0; i < CRYO_COUNT(partitions); i++)
        cryo_cluster_add_partition(w.cluster,
                                   &(struct cryo_partition){.name = partitions[i],
                                                            .is_default = i == 0,
                                                            .def_mem_per_cpu_mb = 1000,
                                                            .default_minutes = 60,
                                                            .max_minutes = CRYO_FOREVER});
    cryo_cluster_finish(w.cluster);
    w.site = (struct cryo_site){.settings = cryo_settings_parse(rules, strlen(rules), &error),
                                .cluster = w.cluster,
                                .confirmed = true,
                                .has_accounting = true};
    return 0;
}

static int tear_down(void **state)
{
    cryo_decision_free(&w.decision);
    cryo_accounting_destroy(w.accounting);
    cryo_occupancy_destroy(w.occupancy);
    cryo_cluster_destroy(w.cluster);
    cryo_settings_destroy((struct cryo_settings *)w.site.settings);
    return 0;
}

/* Starts a new job, which a test may then add to. */
static struct cryo_request *ask(const char *script, uint32_t tasks, uint32_t per_task,
                                uint32_t gpus)
{
    w.job = (struct cryo_submission){.request = {.uid = USER,
                                                 .tasks = tasks,
                                                 .cpus_per_task = per_task,
                                                 .gpus[CRYO_PER_NODE] = {1, {{.count = gpus}}}},
                                     .source.script = script};
    return &w.job.request;
}

static uint64_t decide_as_known(void)
{
    cryo_decision_free(&w.decision);
    cryo_decide(&w.site, &w.job, &w.decision);
    cryo_record(&w.job.request, &w.decision, w.record);
    return w.decision.cpus_given;
}

/* Returns the CPUs that the job gets under the limits as they now stand. */
static uint64_t decide(void)
{
    cryo_accounting_destroy(w.accounting);
    w.site.accounting = w.accounting = cryo_accounting_create(true);
    cryo_accounting_add_association(w.accounting, &w.member);
    cryo_accounting_add_association(w.accounting, &w.account);
    cryo_accounting_add_user(w.accounting, USER, "lab");
    cryo_accounting_add_qos(w.accounting, &w.qos);
    cryo_accounting_finish(w.accounting);
    return decide_as_known();
}

static uint64_t lane(uint32_t tasks, uint32_t per_task, uint32_t gpus)
{
    ask("cryosparcw run", tasks, per_task, gpus);
    return decide();
}

static void only_limit(enum cryo_limit_kind kind, const char *tres, uint64_t value)
{
    w.qos.limits = cryo_limits_none();
    cryo_limits_add(&w.qos.limits, kind, tres, value);
}

TEST(nothing_changes_until_the_limits_of_that_user_and_qos_are_known)
{
    ask("cryosparcw run", 24, 0, 4);
    assert_int_equal(decide_as_known(), 24);
    assert_int_equal(w.decision.outcome, CRYO_KEPT);
    assert_contains(w.record, "not known yet");
    assert_int_equal(decide(), 20);
    ask("cryosparcw run", 24, 0, 4)->qos = "new";
    assert_int_equal(decide(), 24);
    ask("cryosparcw run", 24, 0, 4)->uid = USER + 1;
    assert_int_equal(decide(), 24);
    ask("cryosparcw run", 24, 0, 4)->account = "LAB";
    assert_int_equal(decide(), 20);
}

TEST(a_raise_stops_at_a_limit_and_a_job_already_over_it_is_not_raised)
{
    only_limit(CRYO_LIMIT_PER_JOB, "cpu", 6);
    assert_int_equal(lane(1, 2, 2), 6);
    assert_contains(w.record, "cpus 2 -> 6 (the most that its QOS or association allows)");
    assert_int_equal(lane(1, 7, 2), 7);
    ask("mpirun relion_refine_mpi --j 4", 3, 0, 4);
    assert_int_equal(decide(), 6);

    only_limit(CRYO_LIMIT_JOB_MINUTES, "cpu", 300);
    assert_int_equal(lane(1, 2, 2), 5);
    w.qos.usage_factor = 1.5;
    assert_int_equal(lane(1, 2, 2), 3);
}

TEST(a_limit_factor_tightens_the_associations_limits)
{
    cryo_limits_add(&w.member.limits, CRYO_LIMIT_PER_JOB, "cpu", 12);
    assert_int_equal(lane(1, 2, 2), 8);
    w.qos.limit_factor = 0.5;
    assert_int_equal(lane(1, 2, 2), 6);
}

TEST(no_job_grows_under_a_shared_limit_that_the_cluster_can_reach)
{
    cryo_limits_add(&w.account.limits, CRYO_LIMIT_SHARED, "cpu", 104);
    assert_int_equal(lane(1, 2, 2), 8);
    cryo_limits_add(&w.account.limits, CRYO_LIMIT_SHARED, "cpu", 103);
    assert_int_equal(lane(1, 2, 2), 2);
    assert_contains(w.record, "its CPUs are not raised");
    assert_int_equal(lane(24, 0, 4), 20);

    w.account.limits = cryo_limits_none();
    only_limit(CRYO_LIMIT_SHARED, "gres/gpu", 4);
    assert_int_equal(lane(1, 2, 2), 8);
    only_limit(CRYO_LIMIT_SHARED, "node", 1);
    assert_int_equal(lane(1, 2, 2), 2);
    only_limit(CRYO_LIMIT_SHARED_MINUTES, "cpu", 1000000);
    assert_int_equal(lane(1, 2, 2), 2);
    only_limit(CRYO_LIMIT_PER_JOB, "billing", 1000);
    assert_int_equal(lane(1, 2, 2), 2);
}

TEST(a_job_is_not_put_on_one_node_against_a_limit)
{
    only_limit(CRYO_LIMIT_PER_NODE, "cpu", 9);
    ask("mpirun relion_refine_mpi", 12, 0, 2);
    decide();
    assert_int_equal(w.decision.outcome, CRYO_KEPT);
    assert_int_equal(lane(12, 0, 4), 9);

    only_limit(CRYO_LIMIT_PER_NODE, "mem", 100000);
    ask("mpirun relion_refine_mpi", 5, 6, 4)->memory =
        (struct cryo_memory){CRYO_MEM_PER_NODE, 96000};
    assert_int_equal(decide(), 30);
    assert_int_equal(w.decision.given.memory.mb, 96000);

    for (int i = 0; i < 2; i++) {
        only_limit(CRYO_LIMIT_LEAST, i ? "node" : "gres/gpu", i ? 2 : 8);
        assert_int_equal(lane(24, 0, 4), 24);
        assert_contains(w.record, "a limit of its QOS, association or partitions is in the way");
        ask("mpirun relion_refine_mpi", 12, 0, 4); /* which fits one node, but may get two */
        decide();
        assert_int_equal(w.decision.given.max_nodes, 0);
    }
}

TEST(a_types_least_memory_gives_way_to_a_limit)
{
    ask("cryosparcw run", 4, 0, 1);
    strcpy(w.job.options.type, "big");
    decide();
    assert_int_equal(w.decision.given.memory.mb, 90 * 1024);
    only_limit(CRYO_LIMIT_PER_JOB, "mem", 50000);
    decide();
    assert_int_equal(w.decision.given.memory.kind, CRYO_MEM_DEFAULT);
    assert_int_equal(w.decision.given.tasks, 1);
}

TEST(min_vram_takes_a_type_that_the_job_may_have_and_is_granted_under_unknown_limits)
{
    ask("cryosparcw run", 1, 4, 1)->partitions = "big";
    w.job.options.min_vram_mb = 20000;
    decide_as_known();
    assert_string_equal(w.decision.given.gpus[CRYO_PER_NODE].kind[0].type, "a");
    only_limit(CRYO_LIMIT_PER_JOB, "gres/gpu:a", 0);
    decide();
    assert_string_equal(w.decision.given.gpus[CRYO_PER_NODE].kind[0].type, "b");
}

/* A new look at the nodes, at which g1 and g2 are both loaded so. */
static void look(double now_s, uint32_t cpus, const char *gres, bool big_is_down)
{
    struct cryo_occupancy *fresh = cryo_occupancy_create(w.cluster);

    cryo_occupancy_set_node(fresh, w.cluster, &(struct cryo_node_load){"g1", false, cpus, 0, gres});
    cryo_occupancy_set_node(fresh, w.cluster, &(struct cryo_node_load){"g2", false, cpus, 0, gres});
    cryo_occupancy_set_node(fresh, w.cluster,
                            &(struct cryo_node_load){"b1", big_is_down, 0, 0, NULL});
    cryo_occupancy_finish(fresh, w.cluster, now_s);
    if (w.occupancy)
        cryo_occupancy_follow(fresh, w.cluster, w.occupancy, w.cluster);
    cryo_occupancy_destroy(w.occupancy);
    w.site.occupancy = w.occupancy = fresh;
}

TEST(a_raise_stops_at_what_has_been_free_for_half_a_minute)
{
    look(0, 0, NULL, false);
    for (int second = 5; second <= 25; second += 5) {
        look(second, 17, NULL, false);
        assert_int_equal(lane(1, 2, 2), 8);
    }
    look(30, 17, NULL, false);
    assert_int_equal(lane(1, 2, 2), 3);
    ask("cryosparcw run", 1, 2, 2)->partitions = "all";
    assert_int_equal(decide(), 8);
    w.site.gpus_just_asked = 3; /* which will take the idle node's */
    assert_int_equal(decide(), 3);

    look(100, 10, NULL, false); /* room for four such jobs on stock Slurm, and so with us */
    assert_int_equal(lane(1, 2, 1), 2);
    look(200, 19, "gpu:(null):4(IDX:0-3)", false); /* no GPU is free, so it waits anyway */
    assert_int_equal(lane(1, 2, 2), 8);
    look(300, 15, "gpu:3(IDX:0,2-3)", false);
    assert_int_equal(lane(1, 1, 1), 4);
}

TEST(no_change_ties_a_job_to_a_node_that_is_down)
{
    look(0, 0, NULL, false);
    ask("mpirun relion_refine_mpi", 24, 0, 4)->partitions = "all";
    decide();
    assert_int_equal(w.decision.given.max_nodes, 1);
    look(5, 0, NULL, true);
    decide();
    assert_int_equal(w.decision.given.max_nodes, 0);

    ask("cryosparcw run", 24, 0, 4)->partitions = "all";
    w.job.request.memory = (struct cryo_memory){CRYO_MEM_PER_CPU, 30000};
    decide();
    assert_int_equal(w.decision.given.memory.mb, 512000);

    ask("cryosparcw run", 24, 0, 4)->partitions = "big"; /* where nothing else could run it */
    decide();
    assert_int_equal(w.decision.given.tasks, 1);
}

static void reserve_in(uint32_t minutes, const char *name, const char *node, const char *cores)
{
    cryo_occupancy_add_reservation(
        w.occupancy,
        &(struct cryo_reservation){.name = (char *)name,
                                   .partition = *node == 'b' ? "big" : NULL,
                                   .kind = cores ? CRYO_RESERVES_CORES : CRYO_RESERVES_NODES,
                                   .starts_in_min = minutes});
    cryo_occupancy_reserve(w.occupancy, w.cluster, node, cores);
}

static uint64_t reserved_lane(const char *reservation, uint32_t tasks, uint32_t gpus)
{
    ask("cryosparcw run", tasks, 0, gpus)->reservation = reservation;
    return decide();
}

TEST(a_job_is_fitted_to_its_reservation_or_left_alone)
{
    look(0, 0, NULL, false);
    reserve_in(0, "whole", "b1", NULL);
    reserve_in(0, "few", "g1", "0-2");
    reserve_in(0, "split", "g1", "4-6,8");
    cryo_occupancy_reserve(w.occupancy, w.cluster, "g2", "0-3");
    assert_int_equal(w.occupancy->nodes[1].free_cpus, 13);

    assert_int_equal(reserved_lane("whole", 24, 1), 16);
    assert_int_equal(reserved_lane("whole", 2, 2), 8);
    assert_int_equal(reserved_lane("few", 2, 1), 2);
    assert_int_equal(w.decision.given.tasks, 1);
    assert_int_equal(reserved_lane("split", 8, 1), 8);
    assert_int_equal(w.decision.outcome, CRYO_KEPT);
    assert_int_equal(reserved_lane("new", 2, 1), 2);

    ask("mpirun relion_refine_mpi", 24, 0, 4)->partitions = "all"; /* b1 is not for this job */
    decide();
    assert_int_equal(w.decision.given.max_nodes, 0);
}

/* Whether ranks that only b1 holds are kept on one node. */
static bool is_tied_to_b1(const char *partitions, uint32_t minutes)
{
    ask("mpirun relion_refine_mpi", 24, 0, 1)->partitions = partitions;
    w.job.request.minutes = minutes;
    decide();
    return w.decision.given.max_nodes == 1;
}

TEST(what_is_reserved_for_others_while_the_job_would_run_is_not_counted_on)
{
    look(0, 0, NULL, false);
    reserve_in(90, "later", "b1", NULL);
    assert_true(is_tied_to_b1("all", 0));
    assert_false(is_tied_to_b1("all", 120));

    reserve_in(0, "others", "g1", "0-1");
    assert_int_equal(lane(24, 0, 4), 20);
    cryo_occupancy_reserve(w.occupancy, w.cluster, "g2", "0-1");
    assert_int_equal(lane(24, 0, 4), 18);
}

TEST(a_job_is_not_tied_to_a_partition_that_may_not_let_it_in)
{
    struct cryo_partition *gpu = &w.cluster->partitions[0];
    struct cryo_partition *big = &w.cluster->partitions[1];

    big->max_minutes = 30;
    assert_true(is_tied_to_b1("gpu,big", 30));
    assert_false(is_tied_to_b1("gpu,big", 31));
    big->gates[CRYO_GATE_ALLOW_ACCOUNTS] = strdup("owners");
    assert_false(is_tied_to_b1("gpu,big", 30));
    gpu->gates[CRYO_GATE_ALLOW_GROUPS] = strdup("cryo");
    assert_false(is_tied_to_b1("gpu,big", 30));
    assert_true(is_tied_to_b1("big", 30));
    ask("cryosparcw run", 24, 0, 4)->partitions = "gpu,big";
    assert_int_equal(decide(), 20);
}

TEST(cpus_stay_where_the_default_memory_depends_on_the_partition)
{
    w.cluster->partitions[1].def_mem_per_cpu_mb = 16000;
    ask("cryosparcw run", 1, 2, 2)->partitions = "gpu,big";
    assert_int_equal(decide(), 2);
    assert_int_equal(w.decision.given.memory.kind, CRYO_MEM_DEFAULT);
    w.job.request.memory = (struct cryo_memory){CRYO_MEM_PER_NODE, 4000};
    assert_int_equal(decide(), 8);
}

TEST(a_raise_keeps_to_its_part_of_the_partitions_cpus)
{
    w.cluster->partitions[0].max_cpus_per_socket = 6;
    assert_int_equal(lane(1, 1, 1), 3);
    assert_int_equal(lane(24, 0, 4), 12);
    w.cluster->partitions[0].max_cpus_per_node = 8;
    assert_int_equal(lane(1, 1, 1), 2);
}

TEST(a_job_is_not_moved_where_it_could_be_denied_or_billed_otherwise)
{
    static const char rules[] = "{\"partitions\": {\"gpu\": {\"cpu_jobs_to\": \"big\"}}}";
    struct cryo_error error;

    cryo_settings_destroy((struct cryo_settings *)w.site.settings);
    w.site.settings = cryo_settings_parse(rules, strlen(rules), &error);
    ask("cryosparcw run", 1, 4, 0)->gpus[CRYO_PER_NODE].kinds = 0;
    w.job.request.account = "lab";
    decide();
    assert_string_equal(w.decision.given.partitions, "big");
    only_limit(CRYO_LIMIT_SHARED, "billing", 40);
    decide();
    assert_null(w.decision.given.partitions);
    w.qos.limits = cryo_limits_none();
    w.cluster->partitions[1].gates[CRYO_GATE_DENY_ACCOUNTS] = strdup("its-parent");
    decide();
    assert_null(w.decision.given.partitions);
}

#define IN_WORLD(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

RUN(IN_WORLD(nothing_changes_until_the_limits_of_that_user_and_qos_are_known),
    IN_WORLD(a_raise_stops_at_a_limit_and_a_job_already_over_it_is_not_raised),
    IN_WORLD(a_limit_factor_tightens_the_associations_limits),
    IN_WORLD(no_job_grows_under_a_shared_limit_that_the_cluster_can_reach),
    IN_WORLD(a_job_is_not_put_on_one_node_against_a_limit),
    IN_WORLD(a_types_least_memory_gives_way_to_a_limit),
    IN_WORLD(min_vram_takes_a_type_that_the_job_may_have_and_is_granted_under_unknown_limits),
    IN_WORLD(a_raise_stops_at_what_has_been_free_for_half_a_minute),
    IN_WORLD(no_change_ties_a_job_to_a_node_that_is_down),
    IN_WORLD(what_is_reserved_for_others_while_the_job_would_run_is_not_counted_on),
    IN_WORLD(a_job_is_not_tied_to_a_partition_that_may_not_let_it_in),
    IN_WORLD(cpus_stay_where_the_default_memory_depends_on_the_partition),
    IN_WORLD(a_raise_keeps_to_its_part_of_the_partitions_cpus),
    IN_WORLD(a_job_is_not_moved_where_it_could_be_denied_or_billed_otherwise),
    IN_WORLD(a_job_is_fitted_to_its_reservation_or_left_alone))
