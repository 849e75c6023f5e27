#include "host/image/cache.h"

#include "agent/shared/base/deadline.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/parallel.h"
#include "agent/shared/base/text.h"
#include "tests/support/scratch.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>

struct builder {
    atomic_int runs;
    bool fails;
};

static int build(const char *entry, const char *scratch, void *context, struct findings *findings)
{
    struct builder *builder = context;
    AUTO_FREE char *path = text_format("%s/file", entry);

    (void)scratch;
    builder->runs++;
    sleep_seconds(0.02);
    if (file_replace(path, "x", 1, 0644) < 0 || builder->fails)
        return findings_errno(findings, NULL, "no good");
    return 0;
}

static struct cache_item item_for(const char *key, struct builder *builder)
{
    struct digest digest = digest_start();

    digest_add_text(&digest, key);
    return (struct cache_item){
        .kind = "thing", .key = digest_finish(&digest), .build = build, .context = builder};
}

static char *ensure(const char *key, struct builder *builder)
{
    AUTO_FINDINGS struct findings findings = {0};
    struct cache_item item = item_for(key, builder);

    return cache_ensure(&item, &findings);
}

static bool is_cached(const char *key)
{
    struct cache_item item = item_for(key, NULL);
    AUTO_FREE char *path = cache_find(&item);

    return path;
}

static void ensure_the_same(void *builder, size_t index)
{
    (void)index;
    free(ensure("same", builder));
}

TEST(callers_at_the_same_time_share_one_build)
{
    struct builder builder = {0};

    parallel_for(4, 4, ensure_the_same, &builder);
    assert_int_equal(builder.runs, 1);
    assert_true(is_cached("same"));
    assert_false(is_cached("other"));
}

TEST(a_failed_build_leaves_nothing)
{
    assert_null(ensure("key", &(struct builder){.fails = true}));
    assert_false(is_cached("key"));
    assert_false(file_exists("cache/.thing.work"));
}

TEST(what_a_killed_build_left_is_not_used)
{
    scratch_write("cache/.thing.work/entry/half", "");

    AUTO_FREE char *entry = ensure("key", &(struct builder){0});
    AUTO_STRINGS struct strings names = {0};

    assert_non_null(entry);
    folder_list(entry, &names);
    assert_int_equal(names.count, 1);
    assert_string_equal(names.items[0], "file");
}

static void add_old_entry(const char *key, time_t used)
{
    AUTO_FREE char *entry = ensure(key, &(struct builder){0});

    assert_int_equal(utimensat(AT_FDCWD, entry, (struct timespec[2]){{used, 0}, {used, 0}}, 0), 0);
}

TEST(only_the_least_recently_used_are_dropped)
{
    scratch_write("cache/thing-of-the-users/file", "");
    add_old_entry("used again", 1000);
    add_old_entry("idle", 2000);
    assert_true(is_cached("used again"));
    free(ensure("new", &(struct builder){0}));
    assert_false(is_cached("idle"));
    assert_true(is_cached("used again"));
    assert_true(file_exists("cache/thing-of-the-users/file"));
}

TEST(entries_in_recent_use_outlast_the_limit)
{
    const char *const keys[] = {"a", "b", "c", "d"};

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        add_old_entry(keys[i], time(NULL) - 100 + (time_t)i);
    assert_true(is_cached("a"));
}

TEST(only_a_renewal_that_succeeds_replaces_the_entries)
{
    AUTO_FINDINGS struct findings findings = {0};
    struct builder builder = {.fails = true};
    struct cache_item item = item_for("key", &builder);

    item.renews = true;
    free(ensure("key", &(struct builder){0}));
    free(ensure("other", &(struct builder){0}));
    assert_null(cache_ensure(&item, &findings));
    assert_true(is_cached("key") && is_cached("other"));
    builder.fails = false;
    free(cache_ensure(&item, &findings));
    assert_int_equal(builder.runs, 2);
    assert_true(is_cached("key") && !is_cached("other"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(callers_at_the_same_time_share_one_build),
        SCRATCH_TEST(a_failed_build_leaves_nothing),
        SCRATCH_TEST(what_a_killed_build_left_is_not_used),
        SCRATCH_TEST(only_the_least_recently_used_are_dropped),
        SCRATCH_TEST(entries_in_recent_use_outlast_the_limit),
        SCRATCH_TEST(only_a_renewal_that_succeeds_replaces_the_entries),
    };

    setenv("VFLOOM_CACHE", "cache", 1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
