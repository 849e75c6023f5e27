#include "host/agent/domain/graft.h"

#include "host/agent/domain/xml.h"

/* Gives `to` the children of that name that `from` has, in place of its own. */
static void replace(xmlNodePtr to, xmlNodePtr from, const char *name)
{
    for (xmlNodePtr old; (old = xml_child(to, name));) {
        xmlUnlinkNode(old);
        xmlFreeNode(old);
    }
    for (xmlNodePtr node = xml_child(from, name); to && node;
         node = xml_next_named(node->next, name))
        xmlAddChild(to, xmlDocCopyNode(node, to->doc, 1));
}

/* QEMU reads each page that was saved as zeros. Unless the page exists by then, Linux later splits
 * the huge page around it, for good once the VF has pinned it. */
static void allocate_first(xmlNodePtr domain)
{
    xmlNodePtr backing = xml_child(domain, "memoryBacking");

    if (!backing)
        backing = ADD_PLAIN(domain, "memoryBacking", NULL);
    if (!xml_child(backing, "allocation"))
        ADD(backing, "allocation", NULL, "mode", "immediate");
}

static xmlNodePtr take_place(xmlNodePtr saved, xmlNodePtr own)
{
    static const char *const names[] = {"metadata", "vcpu", "cputune", "numatune"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        replace(saved, own, names[i]);
    allocate_first(saved);
    return saved;
}

static xmlNodePtr take_machine(xmlNodePtr saved, xmlNodePtr own)
{
    static const char *const on_buses[] = {"disk", "interface", "rng", "vsock"};
    xmlNodePtr devices = xml_child(own, "devices"), saved_devices = xml_child(saved, "devices");

    replace(xml_child(own, "os"), xml_child(saved, "os"), "type");
    replace(own, saved, "cpu");
    replace(own, saved, "clock");
    replace(own, saved, "features");
    replace(devices, saved_devices, "controller");
    replace(devices, NULL, "hostdev");
    for (size_t i = 0; i < COUNT_OF(on_buses); i++) {
        xmlNodePtr to = xml_child(devices, on_buses[i]),
                   from = xml_child(saved_devices, on_buses[i]);

        for (; to && from; to = xml_next_named(to->next, on_buses[i]),
                           from = xml_next_named(from->next, on_buses[i]))
            replace(to, from, "address");
    }
    return own;
}

static char *graft(const char *saved, const char *own, xmlNodePtr (*take)(xmlNodePtr, xmlNodePtr))
{
    xmlDocPtr documents[] = {xml_read(saved), xml_read(own)};
    xmlNodePtr roots[] = {xml_child((xmlNodePtr)documents[0], "domain"),
                          xml_child((xmlNodePtr)documents[1], "domain")};
    char *text = roots[0] && roots[1] ? xml_text(take(roots[0], roots[1])) : NULL;

    xmlFreeDoc(documents[0]);
    xmlFreeDoc(documents[1]);
    return text;
}

char *graft_place(const char *saved, const char *own)
{
    return graft(saved, own, take_place);
}

char *graft_machine(const char *saved, const char *own)
{
    return graft(saved, own, take_machine);
}
