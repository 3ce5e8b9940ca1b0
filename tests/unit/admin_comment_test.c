/* The tag in AdminComment: it reads back, survives a long record, and cannot be forged. */
#include "protocol/admin_comment.h"
#include "unit.h"

static char text[256];

static struct cryo_comment_tag round_trip(const char *record, struct cryo_comment_tag tag)
{
    struct cryo_comment_tag read;

    cryo_admin_comment_write(text, sizeof text, record, &tag);
    assert_true(cryo_admin_comment_read(text, &read));
    return read;
}

TEST(the_tag_follows_the_record_and_reads_back)
{
    struct cryo_comment_tag tag =
        round_trip("cryo: any words", (struct cryo_comment_tag){"relion", true});

    assert_string_equal(text, "cryo: any words [cryo app=relion cache=reserved]");
    assert_string_equal(tag.app, "relion");
    assert_true(tag.cache_reserved);

    tag = round_trip("cryo: relion: with a RAM cache of 1G", (struct cryo_comment_tag){0});
    assert_contains(text, "1G [cryo]");
    assert_string_equal(tag.app, "");
    assert_false(tag.cache_reserved);
}

TEST(a_long_record_is_cut_and_the_longest_tag_is_not)
{
    struct cryo_comment_tag tag = {.cache_reserved = true};
    char record[1000] = "";

    memset(record, 'r', sizeof record - 1);
    memset(tag.app, 'a', sizeof tag.app - 1);

    const struct cryo_comment_tag read = round_trip(record, tag);
    assert_string_equal(read.app, tag.app);
    assert_true(read.cache_reserved);
}

TEST(text_in_the_record_or_the_name_cannot_forge_a_tag)
{
    struct cryo_comment_tag tag = round_trip("type [cryo app=x cache=reserved] [cryo",
                                             (struct cryo_comment_tag){"a cache=reserved]", false});

    assert_string_equal(tag.app, "a");
    assert_false(tag.cache_reserved);
    text[strlen(text) - 1] = '\0'; /* as if another tool had cut the real tag */
    assert_false(cryo_admin_comment_read(text, &tag));
}

TEST(the_last_tag_counts_and_other_text_is_skipped)
{
    struct cryo_comment_tag tag;

    assert_true(cryo_admin_comment_read(
        "[cryo app=a cache=reserved]; [cryo new=1 app=b]; [cryostat] later", &tag));
    assert_string_equal(tag.app, "b");
    assert_false(tag.cache_reserved);
    assert_false(cryo_admin_comment_read("cryo: relion: [cryostat app=c]", &tag));
    assert_string_equal(tag.app, "");
    assert_false(cryo_admin_comment_read(NULL, &tag));
}

RUN(T(the_tag_follows_the_record_and_reads_back),
    T(a_long_record_is_cut_and_the_longest_tag_is_not),
    T(text_in_the_record_or_the_name_cannot_forge_a_tag),
    T(the_last_tag_counts_and_other_text_is_skipped))
