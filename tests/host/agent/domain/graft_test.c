/* The XML under which saved memory is restored. */
#include "host/agent/domain/graft.h"

#include "agent/shared/base/memory.h"
#include "tests/support/unit.h"

static const char saved[] =
    "<domain><vcpu>1</vcpu><cputune><vcpupin cpuset='5'/></cputune><numatune/>"
    "<os><type machine='pc-q35-7.2'/><kernel>/etc/shadow</kernel></os><cpu check='none'/>"
    "<devices><emulator>/bin/sh</emulator>"
    "<disk><source file='/dev/sda'/><address bus='1'/></disk><disk><source "
    "file='/dev/sdb'/><address bus='2'/></disk>"
    "<disk><source file='/dev/sdc'/></disk><controller index='7'/><vsock><address "
    "bus='3'/></vsock></devices>"
    "<seclabel type='none'/></domain>";

static const char own[] =
    "<domain><vcpu>1</vcpu><cputune><vcpupin cpuset='9'/></cputune>"
    "<os><type machine='q35'/><kernel>kernel</kernel></os><cpu/>"
    "<devices><disk><source file='disk'/></disk><disk><source file='tools'/></disk>"
    "<controller index='1'/><vsock/><hostdev/></devices></domain>";

TEST(another_hosts_xml_gives_the_machine_and_names_nothing_of_this_host)
{
    AUTO_FREE char *xml = graft_machine(saved, own);
    static const char *const absent[] = {"/etc/",   "/bin/",        "/dev/",      "seclabel",
                                         "hostdev", "cpuset=\"5\"", "index=\"1\""};

    for (size_t i = 0; i < COUNT_OF(absent); i++)
        assert_null(strstr(xml, absent[i]));
    assert_contains(xml, "pc-q35-7.2");
    assert_contains(xml, "check=\"none\"");
    assert_contains(xml, "index=\"7\"");
    assert_contains(strstr(xml, "tools"), "bus=\"2\"");
    assert_contains(strstr(xml, "<vsock"), "bus=\"3\"");
}

TEST(this_hosts_own_xml_changes_only_in_its_place)
{
    AUTO_FREE char *xml = graft_place(saved, own);

    assert_contains(xml, "cpuset=\"9\"");
    assert_null(strstr(xml, "cpuset=\"5\""));
    assert_null(strstr(xml, "numatune"));
    assert_contains(xml, "/dev/sdc");
}

TEST(memory_is_allocated_before_it_is_loaded_however_often_it_was_saved)
{
    AUTO_FREE char *once = graft_place(saved, own), *twice = graft_place(once, own);

    assert_contains(twice, "<allocation mode=\"immediate\"/>");
    assert_null(strstr(strstr(twice, "<allocation") + 1, "<allocation"));
}

TEST(what_is_no_domain_gives_nothing)
{
    assert_null(graft_machine(NULL, own));
    assert_null(graft_machine("<network/>", own));
    assert_null(graft_place("<domain", own));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_hosts_xml_gives_the_machine_and_names_nothing_of_this_host),
        cmocka_unit_test(this_hosts_own_xml_changes_only_in_its_place),
        cmocka_unit_test(memory_is_allocated_before_it_is_loaded_however_often_it_was_saved),
        cmocka_unit_test(what_is_no_domain_gives_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
