#include "guest/setup/networks.h"

#include "agent/shared/base/address.h"
#include "agent/shared/base/file.h"
#include "agent/shared/base/process.h"
#include "agent/shared/base/text.h"
#include "guest/setup/files.h"
#include "guest/setup/link.h"
#include "guest/setup/waiting.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <sys/stat.h>
#include <unistd.h>

#define NETWORKD_FOLDER "/run/systemd/network"
#define RESOLVER_FILE "/etc/resolv.conf"
#define RESOLVED_FOLDER "/run/systemd/resolved.conf.d"
#define MANAGER_FOLDER "/etc/NetworkManager/conf.d"
#define HEADER "# Written by vfloom up.\n"

enum {
    DHCP_SECONDS = 60
};

/* A network that never comes must leave time for the fabric and the mounts, at every attempt. */
static struct deadline halfway_to(struct deadline deadline)
{
    return deadline_in((deadline.at - clock_seconds()) / 2);
}

/* 0 if there is none. */
static int find_interface(const struct network_spec *network)
{
    AUTO_STRINGS struct strings names = {0};

    folder_list("/sys/class/net", &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *mac = attribute_read("/sys/class/net/%s/address", names.items[i]);

        if (mac && text_equal(mac, mac_text(network->mac).text))
            return (int)if_nametoindex(names.items[i]);
    }
    return 0;
}

static const char *change_address(int index, const char *text,
                                  const char *(*change)(int, const char *, unsigned))
{
    uint32_t address;
    unsigned length;

    if (!cidr_parse(text, &address, &length))
        return "the address has no valid prefix length";
    return change(index, address_text(address).text, length);
}

static void run_tool(const char *const *argv, const char *doing, struct deadline deadline,
                     struct findings *findings)
{
    AUTO_RESULT struct process_result result = process_run(argv, NULL, deadline);

    if (result.status != 0)
        finding_evidence_tail(
            findings_error(findings, FINDING_SYSTEM_ERROR, NULL, "cannot %s", doing), result.errors,
            3);
}

static char *networkd_path(const struct network_spec *network)
{
    return text_format(NETWORKD_FOLDER "/50-vfloom-%s.network", mac_text(network->mac).text);
}

static void restart_networkd(struct deadline deadline, struct findings *findings)
{
    run_tool(ARGV("systemctl", "restart", "systemd-networkd.service"), "start systemd-networkd",
             deadline, findings);
}

static bool has_address(int index)
{
    struct ifaddrs *all = NULL;
    bool found = false;

    getifaddrs(&all);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next)
        found |= one->ifa_addr && one->ifa_addr->sa_family == AF_INET &&
                 (int)if_nametoindex(one->ifa_name) == index;
    freeifaddrs(all);
    return found;
}

/* An image without systemd-networkd has NetworkManager, which asks for a lease unbidden. */
static void lease_address(const struct network_spec *network, int index, struct strings *servers,
                          struct deadline deadline, struct findings *findings)
{
    AUTO_FREE char *path = networkd_path(network);
    AUTO_FREE char *settings = text_format("[Match]\nMACAddress=%s\n[Network]\nDHCP=ipv4\n"
                                           "[DHCPv4]\nClientIdentifier=mac\nUseHostname=no\n",
                                           mac_text(network->mac).text);

    folder_make(NETWORKD_FOLDER, 0755);
    if (file_exists("/usr/lib/systemd/systemd-networkd") &&
        files_update(path, settings, 0644, findings))
        restart_networkd(deadline, findings);
    waiting_for("a DHCP server");
    for (struct deadline own = waiting_at_most(DHCP_SECONDS, halfway_to(deadline));
         !has_address(index);) {
        if (!deadline_pause(own, 0.3)) {
            finding_fix(findings_warning(findings, FINDING_NETWORK_MISSING, NULL,
                                         "no DHCP server gave %s an address",
                                         mac_text(network->mac).text),
                        "give the network an address in the description, or a DHCP server");
            return;
        }
    }
    AUTO_FREE char *lease = attribute_read("/run/systemd/netif/leases/%d", index);
    char *line = lease ? strstr(lease, "\nDNS=") : NULL;

    if (line) {
        line += strlen("\nDNS=");
        strings_split(servers, strsep(&line, "\n"), " ");
    }
}

static void apply_network(const struct network_spec *network, struct strings *servers,
                          struct deadline deadline, struct findings *findings)
{
    const char *address = network->address;
    int index = find_interface(network);

    if (!index)
        waiting_for("its interface %s to appear", mac_text(network->mac).text);
    for (struct deadline own = halfway_to(deadline); !index && deadline_pause(own, 0.3);)
        index = find_interface(network);
    const char *failure = index ? link_bring_up(index, 0) : "the guest has no such interface";

    if (!failure && address)
        failure = change_address(index, address, link_add_address);
    if (network->dns)
        strings_add(servers, address_text(network->dns).text);
    if (failure)
        findings_error(findings, FINDING_SYSTEM_ERROR, NULL, "cannot set up %s: %s",
                       mac_text(network->mac).text, failure);
    else if (!address)
        lease_address(network, index, servers, deadline, findings);
    else if (network->gateway)
        run_tool(
            ARGV("ip", "route", "replace", "default", "via", address_text(network->gateway).text),
            "set the default route", deadline, findings);
}

static void retire(const struct network_spec *network, struct deadline deadline,
                   struct findings *findings)
{
    AUTO_FREE char *path = networkd_path(network);
    const char *address = network->address;
    int index = find_interface(network);

    if (index && address)
        change_address(index, address, link_remove_address);
    if (unlink(path) == 0)
        restart_networkd(deadline, findings);
}

/* A link there belongs to a resolver service, which learns of DHCP's servers by itself. */
static void write_resolver(const struct strings *servers, struct findings *findings)
{
    AUTO_FREE char *list = strings_join(servers, "\nnameserver ");
    AUTO_FREE char *text = text_format(HEADER "nameserver %s\n", list);
    struct stat status;

    if (servers->count && (lstat(RESOLVER_FILE, &status) < 0 || !S_ISLNK(status.st_mode)))
        files_update(RESOLVER_FILE, text, 0644, findings);
}

/* Keeps a file of ours in a service's folder of settings: `start`, and then the list. */
static void tell_service(const char *service, const char *folder, const char *start,
                         const struct strings *list, const char *separator,
                         struct deadline deadline, struct findings *findings)
{
    AUTO_FREE char *path = text_format("%s/zz-vfloom.conf", folder);
    AUTO_FREE char *joined = strings_join(list, separator);
    AUTO_FREE char *text = text_format(HEADER "%s%s\n", start, joined);

    if (list->count)
        folder_make(folder, 0755);
    if (list->count ? !files_update(path, text, 0644, findings) : unlink(path) < 0)
        return;
    AUTO_RESULT struct process_result result =
        process_run(ARGV("systemctl", "try-reload-or-restart", service), NULL, deadline);

    if (result.status != 0)
        finding_evidence_tail(findings_warning(findings, FINDING_SYSTEM_ERROR, NULL,
                                               "%s did not take %s", service, path),
                              result.errors, 3);
}

static void add_mac(struct strings *devices, uint64_t mac)
{
    if (mac)
        strings_addf(devices, "mac:%s", mac_text(mac).text);
}

void networks_tell_services(const char *root, const struct guest_config *config,
                            struct deadline deadline, struct findings *findings)
{
    AUTO_FREE char *manager = text_format("%s/usr/sbin/NetworkManager", root);
    AUTO_FREE char *manager_folder = text_format("%s" MANAGER_FOLDER, root);
    AUTO_FREE char *resolved = text_format("%s/usr/lib/systemd/systemd-resolved", root);
    AUTO_FREE char *resolved_folder = text_format("%s" RESOLVED_FOLDER, root);
    AUTO_STRINGS struct strings devices = {0}, servers = {0};

    add_mac(&devices, config->fabric.mac);
    for (size_t i = 0; i < config->further_rail_count; i++)
        add_mac(&devices, config->further_rails[i].mac);
    for (size_t i = 0; i < config->network_count; i++) {
        if (config->networks[i].address)
            add_mac(&devices, config->networks[i].mac);
        if (config->networks[i].dns)
            strings_add(&servers, address_text(config->networks[i].dns).text);
    }
    if (file_exists(manager))
        tell_service("NetworkManager.service", manager_folder,
                     "[keyfile]\nunmanaged-devices+=", &devices, ";", deadline, findings);
    if (file_exists(resolved))
        tell_service("systemd-resolved.service", resolved_folder, "[Resolve]\nDNS=", &servers, " ",
                     deadline, findings);
}

void networks_apply(const struct guest_config *config, const struct guest_config *previous,
                    struct deadline deadline, struct findings *findings)
{
    AUTO_STRINGS struct strings servers = {0};

    for (size_t i = 0; i < previous->network_count; i++) {
        if (i >= config->network_count ||
            !record_equal(&network_spec_type, &previous->networks[i], &config->networks[i]))
            retire(&previous->networks[i], deadline, findings);
    }
    networks_tell_services("", config, deadline, findings);
    for (size_t i = 0; i < config->network_count; i++)
        apply_network(&config->networks[i], &servers, deadline, findings);
    write_resolver(&servers, findings);
}
