#include "judge/wording.h"
#include "unit.h"

static const struct cryo_judge_config TERMS = {.job_id = 7,
                                               .target = "7",
                                               .window_s = 900,
                                               .interval_s = 30,
                                               .thresholds = {2, 1, 60, 25},
                                               .action = {CRYO_ACTION_CANCEL, 0},
                                               .requeue_limit = 2};

#define SAMPLE(...) ((struct cryo_sample){.totals.span_s = 30, .processes = 2, __VA_ARGS__})
#define IDLE SAMPLE(.totals.cpu_s = 0.1)
#define SPINNING                                                                                   \
    SAMPLE(.totals.cpu_s = 30, .busy_threads = 1, .look = CRYO_STACKS_WAITING,                     \
           .waiting_in = "MPI_Wait")

/* Feeds the same sample up to `times`. Returns how many it took to get a stuck verdict, or 0. */
static int feed(struct cryo_judge *judge, struct cryo_sample sample, int times)
{
    const enum cryo_stack_state look = sample.look;

    for (int i = 1; i <= times; i++) {
        sample.look = cryo_judge_wants_look(judge, &sample) ? look : CRYO_STACKS_NOT_READ;
        if (cryo_verdict_is_stuck(cryo_judge_add(judge, &sample)->verdict))
            return i;
    }
    return 0;
}

TEST(a_stall_takes_one_whole_window_from_the_last_progress)
{
    struct cryo_judge judge = {.config = &TERMS};

    assert_int_equal(feed(&judge, IDLE, 29), 0);
    assert_int_equal(feed(&judge, SAMPLE(.progress = true), 1), 0);
    assert_int_equal(feed(&judge, IDLE, 100), 30);
    assert_null(judge.judgement.doubt);
    assert_int_equal(feed(&judge, SAMPLE(.progress = true), 1), 0);
}

TEST(a_day_of_any_kind_of_work_is_never_stuck)
{
    const struct cryo_sample working[] = {
        SAMPLE(.totals.cpu_s = 0.7),
        SAMPLE(.totals.wait_s = 20),
        SAMPLE(.totals.written_bytes = 200),
        SAMPLE(.totals.storage_bytes = 1 << 16),
        SAMPLE(.suspended = true),
        {.totals.span_s = 30},
        SAMPLE(.totals.gpu_s = 1, .totals.cpu_s = 30, .busy_threads = 1,
               .look = CRYO_STACKS_WAITING),
        SAMPLE(.totals.cpu_s = 31, .totals.side_cpu_s = 1, .busy_threads = 1,
               .look = CRYO_STACKS_WAITING),
        SAMPLE(.totals.cpu_s = 30, .busy_threads = 1, .look = CRYO_STACKS_FAILED),
        SAMPLE(.totals.cpu_s = 30, .busy_threads = 1, .look = CRYO_STACKS_COMPUTING,
               .lost_rank = "rank 1"),
        SAMPLE(.progress = true, .totals.gpu_lost_s = 30, .lost_gpu = "GPU 0"),
        SAMPLE(.is_idle_by_design = true),
        SAMPLE(.totals.memory_s = 29)};

    for (size_t i = 0; i < CRYO_COUNT(working); i++) {
        struct cryo_judge judge = {.config = &TERMS};

        assert_int_equal(feed(&judge, working[i], 2880), 0);
    }
}

TEST(each_verdict_has_its_evidence_and_its_words)
{
    const struct {
        const char *words;
        struct cryo_sample sample;
    } cases[] = {
        {"stalled: no progress for 2h", IDLE},
        {"it waits for /a", SAMPLE(.totals.blocked_s = 30, .blocked_on = "/a")},
        {"inside MPI_Wait", SPINNING},
        {"; rank 1 died", SAMPLE(.lost_rank = "rank 1 died")},
        {"has lost GPU 0",
         SAMPLE(.totals.cpu_s = 30, .totals.gpu_lost_s = 30, .lost_gpu = "GPU 0")},
        {"its cores go to process 9",
         SAMPLE(.totals.cpu_s = 4, .totals.wait_s = 26, .cores = 1, .neighbour = "process 9")},
        {"lost 50% of its time", SAMPLE(.totals.memory_s = 15, .progress = true)},
        {"100.0% of a core", SAMPLE(.totals.cpu_s = 30)},
    };

    for (size_t i = 0; i < CRYO_COUNT(cases); i++) {
        struct cryo_judge judge = {.config = &TERMS};

        for (int n = 0; n < 240; n++)
            feed(&judge, cases[i].sample, 1);
        assert_int_equal(judge.judgement.verdict, i + 1);
        assert_contains(cryo_word_verdict(&TERMS, &judge.judgement).text, cases[i].words);
        assert_int_equal(cryo_respond(&TERMS, &judge.judgement).action.kind,
                         i < 5 ? CRYO_ACTION_CANCEL : CRYO_ACTION_WARN);
    }
}

TEST(stacks_are_read_only_after_a_window_and_one_sight_of_work_costs_another)
{
    struct cryo_judge judge = {.config = &TERMS};
    struct cryo_sample computing = SPINNING;

    for (int i = 0; i < 29; i++, feed(&judge, SPINNING, 1))
        assert_false(cryo_judge_wants_look(&judge, &SPINNING));
    assert_in_range(29 + feed(&judge, SPINNING, 100), 30, 45);
    computing.look = CRYO_STACKS_COMPUTING;
    cryo_judge_add(&judge, &computing);
    assert_in_range(feed(&judge, SPINNING, 100), 30, 45);
}

TEST(computing_delays_a_verdict_by_no_more_than_a_window)
{
    struct cryo_judge judge = {.config = &TERMS};

    assert_int_equal(feed(&judge, SAMPLE(.totals.cpu_s = 600), 500), 0);
    assert_int_equal(feed(&judge, IDLE, 100), 30);
}

TEST(time_suspended_or_unseen_does_not_count)
{
    struct cryo_judge judge = {.config = &TERMS};

    assert_int_equal(feed(&judge, IDLE, 20), 0);
    assert_int_equal(feed(&judge, SAMPLE(.suspended = true), 1000), 0);
    assert_int_equal(feed(&judge, (struct cryo_sample){.totals.span_s = 86400, .processes = 2}, 1),
                     0);
    assert_int_equal(feed(&judge, IDLE, 100), 10);
}

TEST(unknown_evidence_casts_doubt_until_it_leaves_the_window)
{
    const struct cryo_sample unsure[] = {SAMPLE(.totals.unreadable_s = 30),
                                         SAMPLE(.totals.gpu_unknown_s = 30),
                                         SAMPLE(.totals.written_bytes = 8)};

    for (size_t i = 0; i < CRYO_COUNT(unsure); i++) {
        struct cryo_judge judge = {.config = &TERMS};

        feed(&judge, IDLE, 29);
        assert_int_equal(feed(&judge, unsure[i], 1), 1);
        for (int age = 1; age <= 30; age++)
            assert_int_equal(cryo_judge_add(&judge, &IDLE)->doubt != NULL, age < 30);
    }
}

TEST(only_bytes_that_were_also_read_pass_for_a_logs_pipes)
{
    struct cryo_sample sample = SAMPLE(.totals.written_bytes = 100, .totals.followed_bytes = 50);
    struct cryo_judge unpiped = {.config = &TERMS};
    struct cryo_judge piped = {.config = &TERMS};

    assert_int_equal(feed(&unpiped, sample, 30), 30);
    assert_non_null(unpiped.judgement.doubt);
    sample.totals.received_bytes = 50;
    assert_int_equal(feed(&piped, sample, 30), 30);
    assert_null(piped.judgement.doubt);
}

TEST(with_any_window_a_verdict_is_at_most_half_a_window_late)
{
    for (int window_s = 2; window_s < 1000000; window_s *= 3) {
        for (int spins = 0; spins <= 1; spins++) {
            struct cryo_judge_config config = TERMS;
            struct cryo_judge judge = {.config = &config};
            struct cryo_sample sample = spins ? SPINNING : SAMPLE();

            config.window_s = window_s;
            config.interval_s = sample.totals.span_s = cryo_interval_for(window_s);
            sample.totals.cpu_s = spins * config.interval_s;
            const int samples = feed(&judge, sample, 99999);
            assert_true(samples * config.interval_s >= 0.999 * window_s &&
                        (samples + 1) * config.interval_s <= 1.501 * window_s);
        }
    }
}

TEST(an_episode_is_told_once_and_again_only_when_its_doubt_clears)
{
    struct cryo_judge judge = {.config = &TERMS};
    struct cryo_episode episode = {0};
    char news[64] = "";

    for (int i = 0; i < 200; i++) {
        const struct cryo_sample sample =
            SAMPLE(.totals.gpu_unknown_s = i < 50, .progress = i >= 150);
        const struct cryo_judgement *now = cryo_judge_add(&judge, &sample);
        const enum cryo_news item = cryo_episode_update(&episode, &TERMS, now);

        if (item != CRYO_NEWS_NONE)
            cryo_append(news, sizeof news, "%d:%s ", i,
                        item == CRYO_NEWS_OVER
                            ? "over"
                            : cryo_show_action(cryo_respond(&TERMS, now).action).text);
    }
    assert_string_equal(news, "29:warn 79:cancel 150:over ");
}

TEST(a_site_default_ends_a_job_that_may_wait_only_for_a_hang_that_is_no_wait)
{
    struct cryo_judge_config config = TERMS;
    struct cryo_judgement now = {0};

    config.may_wait = true;
    for (now.verdict = CRYO_VERDICT_STALLED; now.verdict <= CRYO_VERDICT_GPU_LOST; now.verdict++)
        assert_int_equal(cryo_respond(&config, &now).action.kind,
                         now.verdict <= CRYO_VERDICT_IO_BLOCKED ? CRYO_ACTION_WARN
                                                                : CRYO_ACTION_CANCEL);
}

RUN(T(a_stall_takes_one_whole_window_from_the_last_progress),
    T(a_day_of_any_kind_of_work_is_never_stuck), T(each_verdict_has_its_evidence_and_its_words),
    T(stacks_are_read_only_after_a_window_and_one_sight_of_work_costs_another),
    T(computing_delays_a_verdict_by_no_more_than_a_window),
    T(time_suspended_or_unseen_does_not_count),
    T(unknown_evidence_casts_doubt_until_it_leaves_the_window),
    T(only_bytes_that_were_also_read_pass_for_a_logs_pipes),
    T(with_any_window_a_verdict_is_at_most_half_a_window_late),
    T(an_episode_is_told_once_and_again_only_when_its_doubt_clears),
    T(a_site_default_ends_a_job_that_may_wait_only_for_a_hang_that_is_no_wait))
