/* The tool interface's performance variables, which are the library's statistics. All are always
 * running, and can only be read. */
#include "agent/shared/base/text.h"
#include "runtime/mpi/api/support/tools.h"
#include "runtime/mpi/transport/statistics.h"

#define VARIABLE(name, class, text) {#name, text, MPI_T_PVAR_CLASS_##class, &statistics.name}

static const struct variable {
    const char *name, *text;
    int class;
    const size_t *value;
} variables[] = {
    VARIABLE(peers, LEVEL, "Processes that this rank has talked to"),
    VARIABLE(queue_pairs, HIGHWATERMARK, "The most queue pairs that this rank had at one time"),
    VARIABLE(network_messages, COUNTER, "Messages sent to the network"),
    VARIABLE(network_packets, COUNTER, "Packets sent to the network"),
    VARIABLE(network_bytes, AGGREGATE, "Bytes sent to the network"),
    VARIABLE(pulled_bytes, AGGREGATE, "Bytes read straight from their senders' buffers"),
    VARIABLE(work_requests, COUNTER, "Work requests given to the adapter"),
    VARIABLE(completions, COUNTER, "Completions taken from the adapter"),
    VARIABLE(registrations, COUNTER, "Buffers registered with the adapter"),
    VARIABLE(registration_hits, COUNTER, "Buffers that were found already registered"),
};

/* A session is the head of a list of these, and a handle is one of them. */
struct reader {
    struct reader *next;
    const struct variable *variable;
    size_t start; /* sums count from the making of the handle */
};

/* The link that leads to a handle, or NULL. */
static struct reader **link_to(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    struct reader **link = &((struct reader *)session)->next;

    while (*link && (void *)*link != handle)
        link = &(*link)->next;
    return *link ? link : NULL;
}

/* Entering takes the lock that guards the statistics and the lists. */
#define ENTER_TOOL_SESSION()                                                                       \
    ENTER_ANYTIME();                                                                               \
    TOOL_REQUIRE(session, INVALID_SESSION)

API(T_pvar_get_num, int *number)
{
    TOOL_REQUIRE(number, INVALID);
    *number = COUNT_OF(variables);
    return MPI_SUCCESS;
}

API(T_pvar_get_index, const char *name, int var_class, int *index)
{
    TOOL_REQUIRE(name && index, INVALID);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (text_equal(variables[i].name, name) && variables[i].class == var_class) {
            *index = (int)i;
            return MPI_SUCCESS;
        }
    }
    return MPI_T_ERR_INVALID_NAME;
}

API(T_pvar_get_info, int index, char *name, int *name_length, int *verbosity, int *var_class,
    MPI_Datatype *datatype, MPI_T_enum *enumtype, char *text, int *text_length, int *bind,
    int *readonly, int *continuous, int *atomic)
{
    TOOL_REQUIRE((unsigned)index < COUNT_OF(variables), INVALID_INDEX);
    tool_give_text(name, name_length, variables[index].name);
    tool_give_text(text, text_length, variables[index].text);
    TOOL_GIVE(verbosity, MPI_T_VERBOSITY_TUNER_BASIC);
    TOOL_GIVE(var_class, variables[index].class);
    TOOL_GIVE(datatype, MPI_UNSIGNED_LONG);
    TOOL_GIVE(enumtype, MPI_T_ENUM_NULL);
    TOOL_GIVE(bind, MPI_T_BIND_NO_OBJECT);
    TOOL_GIVE(readonly, true);
    TOOL_GIVE(continuous, true);
    TOOL_GIVE(atomic, false);
    return MPI_SUCCESS;
}

API(T_pvar_session_create, MPI_T_pvar_session *session)
{
    TOOL_REQUIRE(session, INVALID);
    *session = xcalloc(1, sizeof(struct reader));
    return MPI_SUCCESS;
}

API(T_pvar_session_free, MPI_T_pvar_session *session)
{
    TOOL_REQUIRE(session && *session, INVALID_SESSION);
    for (struct reader *reader = (struct reader *)*session, *next; reader; reader = next) {
        next = reader->next;
        free(reader);
    }
    *session = MPI_T_PVAR_SESSION_NULL;
    return MPI_SUCCESS;
}

API(T_pvar_handle_alloc, MPI_T_pvar_session session, int index, void *object UNUSED,
    MPI_T_pvar_handle *handle, int *count)
{
    ENTER_TOOL_SESSION();
    TOOL_REQUIRE((unsigned)index < COUNT_OF(variables), INVALID_INDEX);
    TOOL_REQUIRE(handle, INVALID);

    const struct variable *variable = &variables[index];
    bool sums = variable->class == MPI_T_PVAR_CLASS_COUNTER ||
                variable->class == MPI_T_PVAR_CLASS_AGGREGATE;
    struct reader *head = (struct reader *)session, *reader = allocate(sizeof *reader);

    *reader = (struct reader){head->next, variable, sums ? *variable->value : 0};
    head->next = reader;
    *handle = (MPI_T_pvar_handle)reader;
    TOOL_GIVE(count, 1);
    return MPI_SUCCESS;
}

API(T_pvar_handle_free, MPI_T_pvar_session session, MPI_T_pvar_handle *handle)
{
    ENTER_TOOL_SESSION();
    struct reader **link = handle ? link_to(session, *handle) : NULL;

    TOOL_REQUIRE(link, INVALID_HANDLE);

    AUTO_FREE struct reader *reader = *link;

    *link = reader->next;
    *handle = MPI_T_PVAR_HANDLE_NULL;
    return MPI_SUCCESS;
}

API(T_pvar_read, MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf)
{
    ENTER_TOOL_SESSION();
    struct reader **link = link_to(session, handle);

    TOOL_REQUIRE(link, INVALID_HANDLE);
    TOOL_REQUIRE(buf, INVALID);
    *(unsigned long *)buf = *(*link)->variable->value - (*link)->start;
    return MPI_SUCCESS;
}

static int refuse_change(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int error)
{
    ENTER_TOOL_SESSION();
    return link_to(session, handle) ? error : MPI_T_ERR_INVALID_HANDLE;
}

/* For all handles, these act on those that allow it, which is none. */
#define FOR_ONE_OR_ALL(name, error)                                                                \
    API(T_pvar_##name, MPI_T_pvar_session session, MPI_T_pvar_handle handle)                       \
    {                                                                                              \
        TOOL_REQUIRE(session, INVALID_SESSION);                                                    \
        return handle == MPI_T_PVAR_ALL_HANDLES ? MPI_SUCCESS                                      \
                                                : refuse_change(session, handle, error);           \
    }

FOR_ONE_OR_ALL(start, MPI_T_ERR_PVAR_NO_STARTSTOP)
FOR_ONE_OR_ALL(stop, MPI_T_ERR_PVAR_NO_STARTSTOP)
FOR_ONE_OR_ALL(reset, MPI_T_ERR_PVAR_NO_WRITE)

API(T_pvar_write, MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void *buf UNUSED)
{
    return refuse_change(session, handle, MPI_T_ERR_PVAR_NO_WRITE);
}

API(T_pvar_readreset, MPI_T_pvar_session session, MPI_T_pvar_handle handle, void *buf UNUSED)
{
    return refuse_change(session, handle, MPI_T_ERR_PVAR_NO_WRITE);
}
