#include "runtime/launch/proxy/pmix.h"

#include "agent/shared/base/text.h"
#include "runtime/launch/common/environment.h"
#include "runtime/launch/proxy/pmix_server.h"
#include "runtime/launch/proxy/rank.h"

#include <unistd.h>

/* What libpmix's thread hands to ours. */
struct event {
    struct event *next;
    enum {
        CONNECTED,
        FINALIZED,
        ABORTED,
        FENCE,
        DEFERRED
    } kind;
    struct rank *rank;
    int status;
    struct buffer data;
    pmix_modex_cbfunc_t release;
    void (*run)(void *context);
    void *context;
};

struct pmix pmix_server = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void append(struct event **list, struct event *event)
{
    while (*list)
        list = &(*list)->next;
    event->next = NULL;
    *list = event;
}

static void post(struct event event, const char *data, size_t size)
{
    struct event *copy = xcalloc(1, sizeof *copy);

    *copy = event;
    buffer_add(&copy->data, data, size);
    pthread_mutex_lock(&pmix_server.lock);
    append(&pmix_server.events, copy);
    if (pmix_server.proxy)
        ev_async_send(pmix_server.proxy->loop, &pmix_server.wake);
    pthread_mutex_unlock(&pmix_server.lock);
}

void pmix_defer(void (*run)(void *context), void *context)
{
    post((struct event){.kind = DEFERRED, .run = run, .context = context}, NULL, 0);
}

static pmix_status_t on_connected(const pmix_proc_t *proc, void *rank, pmix_op_cbfunc_t done,
                                  void *context)
{
    (void)proc, (void)done, (void)context;
    post((struct event){.kind = CONNECTED, .rank = rank}, NULL, 0);
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t on_finalized(const pmix_proc_t *proc, void *rank, pmix_op_cbfunc_t done,
                                  void *context)
{
    (void)proc, (void)done, (void)context;
    post((struct event){.kind = FINALIZED, .rank = rank}, NULL, 0);
    return PMIX_OPERATION_SUCCEEDED;
}

/* Never answered: the rank waits until the job is ended. */
static pmix_status_t on_abort(const pmix_proc_t *proc, void *rank, int status, const char message[],
                              pmix_proc_t procs[], size_t count, pmix_op_cbfunc_t done,
                              void *context)
{
    (void)proc, (void)procs, (void)count, (void)done, (void)context;
    post((struct event){.kind = ABORTED, .rank = rank, .status = status}, message,
         message && !text_equal(message, "N/A") ? strlen(message) : 0);
    return PMIX_SUCCESS;
}

static pmix_status_t on_fence(const pmix_proc_t procs[], size_t count, const pmix_info_t info[],
                              size_t info_count, char *data, size_t size,
                              pmix_modex_cbfunc_t release, void *context)
{
    (void)info, (void)info_count;
    bool is_whole_job =
        count == pmix_server.size || (count == 1 && procs[0].rank == PMIX_RANK_WILDCARD);

    for (size_t i = 0; i < count; i++)
        is_whole_job &= text_equal(procs[i].nspace, pmix_server.job.nspace);
    if (!is_whole_job)
        return pmix_fence_among(procs, count, release, context);
    post((struct event){.kind = FENCE, .release = release, .context = context}, data, size);
    return PMIX_SUCCESS;
}

static void free_event(void *event)
{
    buffer_clear(&((struct event *)event)->data);
    free(event);
}

void pmix_drain(struct pmix *pmix)
{
    pthread_mutex_lock(&pmix->lock);
    struct event *next = TAKE(pmix->events);

    pthread_mutex_unlock(&pmix->lock);
    for (struct event *event; (event = next);) {
        next = event->next;
        if (event->kind == FENCE) {
            channel_send(&pmix->proxy->channel, FRAME_EXCHANGE, EXCHANGE_PMIX, event->data.bytes,
                         event->data.size);
            append(&pmix->fences, event);
            continue;
        }
        if (event->kind == DEFERRED)
            event->run(event->context);
        else if (event->kind == CONNECTED)
            rank_joined(event->rank);
        else if (event->kind == FINALIZED)
            event->rank->end.finalized = true;
        else
            rank_aborted(event->rank, event->status, event->data.bytes);
        free_event(event);
    }
}

WATCHER_CALLBACK(on_wake, ev_async)
{
    pmix_drain(watcher->data);
}

void pmix_release_fence(struct pmix *pmix, const char *data, size_t size)
{
    struct event *fence = pmix->fences;

    if (!fence)
        return;
    pmix->fences = fence->next;
    buffer_clear(&fence->data);
    buffer_add(&fence->data, data, size);
    fence->release(PMIX_SUCCESS, fence->data.bytes, size, fence->context, free_event, fence);
}

/* Filled by hand: PMIx's own macros call into the library by name. */
struct infos {
    pmix_info_t *items;
    size_t count;
};

static void add_info(struct infos *infos, const char *key, pmix_value_t value)
{
    pmix_info_t *info = APPEND(infos->items, infos->count);

    snprintf(info->key, sizeof info->key, "%s", key);
    info->value = value;
}

static void clear_infos(struct infos *infos)
{
    for (size_t i = 0; i < infos->count; i++) {
        if (infos->items[i].value.type == PMIX_DATA_ARRAY) {
            free(infos->items[i].value.data.darray->array);
            free(infos->items[i].value.data.darray);
        }
    }
    free(infos->items);
}

static void add_group(struct infos *infos, const char *key, struct infos group)
{
    pmix_data_array_t *array = xcalloc(1, sizeof *array);

    *array = (pmix_data_array_t){.type = PMIX_INFO, .size = group.count, .array = group.items};
    add_info(infos, key, VALUE(PMIX_DATA_ARRAY, darray, array));
}

static void describe_apps(const struct proxy *proxy, struct infos *infos)
{
    unsigned first = 0;

    for (size_t i = 0; i < proxy->app_count; i++) {
        unsigned size = proxy->apps[i].described->ranks;
        struct infos app = {0};

        add_info(&app, PMIX_APPNUM, NUMBER(i));
        add_info(&app, PMIX_APP_SIZE, NUMBER(size));
        add_info(&app, PMIX_APPLDR, VALUE(PMIX_PROC_RANK, rank, first));
        add_group(infos, PMIX_APP_INFO_ARRAY, app);
        first += size;
    }
}

/* libpmix derives the other nodes' ranks from the maps. */
static void describe_rank(const struct rank *rank, struct infos *infos)
{
    struct infos group = {0};

    add_info(&group, PMIX_RANK, VALUE(PMIX_PROC_RANK, rank, rank->number));
    add_info(&group, PMIX_GLOBAL_RANK, VALUE(PMIX_PROC_RANK, rank, rank->number));
    add_info(&group, PMIX_APPNUM, NUMBER(rank->app - rank->proxy->apps));
    add_info(&group, PMIX_LOCAL_RANK, VALUE(PMIX_UINT16, uint16, (uint16_t)rank->local_number));
    add_info(&group, PMIX_NODE_RANK, VALUE(PMIX_UINT16, uint16, (uint16_t)rank->local_number));
    add_info(&group, PMIX_NODEID, NUMBER(rank->proxy->node.index));
    add_info(&group, PMIX_HOSTNAME, TEXT(rank->proxy->name));
    if (rank->proxy->job.parent_job) {
        add_info(&group, PMIX_SPAWNED, VALUE(PMIX_BOOL, flag, true));
        add_info(&group, PMIX_PARENT_ID, VALUE(PMIX_PROC, proc, &pmix_server.parent));
    }
    add_group(infos, PMIX_PROC_DATA, group);
}

/* For each node, its ranks with commas between. */
static void list_ranks_by_node(const struct proxy *proxy, struct strings *lists)
{
    AUTO_FREE struct strings *ranks = xcalloc(proxy->node_count, sizeof *ranks);

    for (unsigned rank = 0; rank < proxy->size; rank++)
        strings_addf(&ranks[proxy->job.node_of_rank[rank]], "%u", rank);
    for (unsigned node = 0; node < proxy->node_count; node++) {
        strings_take(lists, strings_join(&ranks[node], ","));
        strings_clear(&ranks[node]);
    }
}

#define RECORD struct pmix_map
RECORD_TYPE(pmix_map_type, FIELD(REQUIRED, job), FIELD(COUNT, size), FIELD(TEXTS, nodes),
            FIELD(TEXTS, ranks));
#undef RECORD

struct pmix_map pmix_own_map(const struct proxy *proxy)
{
    struct pmix_map map = {.job = xstrdup(proxy->job.id), .size = proxy->size};

    strings_extend(&map.nodes, strings_vector(&proxy->job.nodes));
    list_ranks_by_node(proxy, &map.ranks);
    return map;
}

static void describe_own_job(const struct proxy *proxy, const struct pmix_map *map,
                             struct infos *infos)
{
    add_info(infos, PMIX_JOB_NUM_APPS, NUMBER(proxy->app_count));
    add_info(infos, PMIX_LOCAL_SIZE, NUMBER(proxy->count));
    add_info(infos, PMIX_LOCAL_PEERS, TEXT(map->ranks.items[proxy->node.index]));
    add_info(infos, PMIX_TMPDIR, TEXT(proxy->scratch));
    add_info(infos, PMIX_NSDIR, TEXT(proxy->scratch));
    add_info(infos, PMIX_TDIR_RMCLEAN, VALUE(PMIX_BOOL, flag, true));
    describe_apps(proxy, infos);
    for (unsigned i = 0; i < proxy->count; i++)
        describe_rank(&proxy->ranks[i], infos);
}

pmix_status_t pmix_register_job(const struct pmix_map *map)
{
    const struct proxy *proxy = pmix_server.proxy;
    bool is_own = text_equal(map->job, proxy->job.id);
    CLEANUP(clear_infos) struct infos infos = {0};
    AUTO_STRINGS struct strings names = {0};
    AUTO_FREE char *node_map = NULL;
    AUTO_FREE char *rank_map = NULL;
    pmix_nspace_t job = {0};

    /* Another job's ranks on this node have a server and shared memory of their own. So that nobody
     * takes them for neighbours, their nodes get other names. */
    for (size_t i = 0; i < map->nodes.count; i++)
        strings_addf(&names, "%s%s", is_own ? "" : "other-", map->nodes.items[i]);
    AUTO_FREE char *all_names = strings_join(&names, ",");
    AUTO_FREE char *all_ranks = strings_join(&map->ranks, ";");
    pmix_status_t status = pmix_server.call.PMIx_generate_regex(all_names, &node_map);

    if (!succeeded(status) ||
        !succeeded(status = pmix_server.call.PMIx_generate_ppn(all_ranks, &rank_map)))
        return status;
    snprintf(job, sizeof job, "%s", map->job);
    add_info(&infos, PMIX_JOBID, TEXT(job));
    add_info(&infos, PMIX_JOB_SIZE, NUMBER(map->size));
    add_info(&infos, PMIX_UNIV_SIZE, NUMBER(proxy->job.universe_size));
    add_info(&infos, PMIX_MAX_PROCS, NUMBER(map->size));
    add_info(&infos, PMIX_NODE_MAP, TEXT(node_map));
    add_info(&infos, PMIX_PROC_MAP, TEXT(rank_map));
    if (is_own)
        describe_own_job(proxy, map, &infos);
    return pmix_server.call.PMIx_server_register_nspace(job, is_own ? (int)proxy->count : 0,
                                                        infos.items, infos.count, NULL, NULL);
}

static pmix_status_t serve(struct pmix *pmix)
{
    static pmix_server_module_t module = {.client_connected = on_connected,
                                          .client_finalized = on_finalized,
                                          .abort = on_abort,
                                          .fence_nb = on_fence};
    struct proxy *proxy = pmix->proxy;
    CLEANUP(clear_infos) struct infos infos = {0};
    AUTO_RECORD(pmix_map) map = pmix_own_map(proxy);
    pmix_proc_t client = pmix->job;

    pmix_offer_services(&module);
    pmix_offer_connections(&module);
    /* The one store that every release of client and server have in common. */
    setenv("PMIX_MCA_gds", "hash", 1);
    add_info(&infos, PMIX_SERVER_TMPDIR, TEXT(proxy->scratch));
    add_info(&infos, PMIX_SYSTEM_TMPDIR, TEXT(proxy->scratch));
    add_info(&infos, PMIX_HOSTNAME, TEXT(proxy->name));
    add_info(&infos, PMIX_NODEID, NUMBER(proxy->node.index));
    pmix_status_t status = pmix->call.PMIx_server_init(&module, infos.items, infos.count);

    if (succeeded(status))
        status = pmix_register_job(&map);
    for (unsigned i = 0; succeeded(status) && i < proxy->count; i++) {
        client.rank = proxy->ranks[i].number;
        status = pmix->call.PMIx_server_register_client(&client, geteuid(), getegid(),
                                                        &proxy->ranks[i], NULL, NULL);
    }
    return status;
}

static bool load(struct libpmix *table, const char *path)
{
    /* Global, because its plugins expect to find it. */
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_GLOBAL) : NULL;

    return library PMIX_FUNCTIONS(LOADED_FIND);
}

struct pmix *pmix_start(struct proxy *proxy, const char *library, char **reason)
{
    struct pmix *pmix = &pmix_server;

    if (!load(&pmix->call, library) && !load(&pmix->call, "libpmix.so.2")) {
        *reason = xstrdup(dlerror());
        return NULL;
    }
    pmix->proxy = proxy;
    pmix->size = proxy->size;
    snprintf(pmix->job.nspace, sizeof pmix->job.nspace, "%s", proxy->job.id);
    snprintf(pmix->parent.nspace, sizeof pmix->parent.nspace, "%s",
             proxy->job.parent_job ? proxy->job.parent_job : "");
    pmix->parent.rank = proxy->job.parent_rank;
    ev_async_init(&pmix->wake, on_wake);
    pmix->wake.data = pmix;
    ev_async_start(proxy->loop, &pmix->wake);
    pmix_status_t status = serve(pmix);

    if (succeeded(status))
        return pmix;
    *reason = text_format("libpmix: %s", pmix->call.PMIx_Error_string(status));
    pmix_stop(pmix);
    return NULL;
}

/* PMIx_server_finalize can wait for ever on a killed client. All that it would remove is in the
 * job's folder, and its threads end with the process. */
void pmix_stop(struct pmix *pmix)
{
    pthread_mutex_lock(&pmix->lock);
    ev_async_stop(pmix->proxy->loop, &pmix->wake);
    pmix->proxy = NULL;
    pthread_mutex_unlock(&pmix->lock);
}

void pmix_add_variables(struct pmix *pmix, const struct rank *rank, struct strings *environment)
{
    pmix_proc_t client = pmix->job;
    char **variables = NULL;

    client.rank = rank->number;
    pmix->call.PMIx_server_setup_fork(&client, &variables);
    for (char **variable = variables; variable && *variable; variable++) {
        environment_put(environment, *variable);
        free(*variable);
    }
    free(variables);
}
