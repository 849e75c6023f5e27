#include "agent/shared/base/memory.h"
#include "host/agent/home/extents.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <unistd.h>

enum {
    HOME_BYTES = 256 << 20,
    WRITTEN_BLOCKS = 4
};

static struct block_source of_home;
static int blocks_read;

static int count_and_read(void *context, void *content, size_t size, uint64_t offset)
{
    blocks_read++;
    return of_home.read(context, content, size, offset);
}

/* Reserved space that the kernel has read ahead passes for data, and reading that reads further. */
TEST(only_the_written_blocks_of_a_reserved_file_are_read)
{
    static char block[BLOCK_BYTES] = {1};
    AUTO_CLOSE int file = open(".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    struct home_extents extents;

    assert_return_code(fallocate(file, 0, 0, HOME_BYTES), 0);
    for (off_t at = 0; at < HOME_BYTES; at += HOME_BYTES / WRITTEN_BLOCKS)
        assert_int_equal(pwrite(file, block, sizeof block, at), sizeof block);
    assert_return_code(fsync(file), 0);
    assert_int_equal(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED), 0);

    struct block_source counted = of_home = home_extents_note(&extents, file, file);

    counted.read = count_and_read;
    assert_return_code(blocks_send_sums(&counted, nowhere), 0);
    free(extents.written);
    assert_int_equal(blocks_read, WRITTEN_BLOCKS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_written_blocks_of_a_reserved_file_are_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
