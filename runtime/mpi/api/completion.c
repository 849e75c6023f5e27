/* Completing requests, with or without waiting. */
#include "runtime/mpi/api/support/requests.h"
#include "runtime/mpi/io/background.h"

enum state {
    IDLE, /* null, or persistent and not started */
    PENDING,
    COMPLETE
};

enum {
    /* A call that needs only one request of a longer array does not look at all of them. */
    SHORT_BATCH = 64
};

static const struct outcome empty = {.source = RANK_ANY, .tag = TAG_ANY};

/* The requests of one call. */
struct batch {
    int count;
    int blamed_file; /* its id, in place of `blamed` */
    MPI_Request *handles;
    bool inspects; /* leaves the requests as they are */
    int error;
    struct comm *blamed; /* kept until its error handler has run */
};

INLINE int check_array(const struct batch *batch)
{
    int count = batch->count;

    NOT_NEGATIVE(count, ERROR_COUNT);
    REQUIRE(batch->handles || !count, ERROR_ARG, "the request or array of requests is NULL");
    return MPI_SUCCESS;
}

INLINE bool is_valid(MPI_Request handle)
{
    return handle == REQUEST_DONE || handle == MPI_REQUEST_NULL || request_lookup(handle);
}

INLINE int check(const struct batch *batch)
{
    TRY(check_array(batch));
    for (int i = 0; i < batch->count; i++) {
        MPI_Request handle = batch->handles[i];

        REQUIRE(is_valid(handle), ERROR_REQUEST, "request (%#x) is freed or not a request",
                SHOWN(handle));
    }
    return MPI_SUCCESS;
}

static inline enum state state_of(MPI_Request handle)
{
    const struct request *request = handle_find(KIND_REQUEST, handle);

    if (!request)
        return handle == REQUEST_DONE ? COMPLETE : IDLE;
    return request->holds ? PENDING : request->inactive ? IDLE : COMPLETE;
}

/* For a request that is not pending. Returns its error. */
INLINE int collect(struct batch *batch, int index, MPI_Status *status)
{
    MPI_Request *handle = &batch->handles[index];
    struct request *request = request_lookup(*handle);

    if (!request || request->inactive) {
        status_fill(status, &empty);
        if (*handle != REQUEST_DONE && status != MPI_STATUS_IGNORE)
            status->MPI_ERROR = MPI_SUCCESS;
        if (!request && !batch->inspects)
            *handle = MPI_REQUEST_NULL;
        return MPI_SUCCESS;
    }
    if (UNLIKELY(request->outcome.error) && !batch->blamed && !batch->blamed_file) {
        batch->blamed = request->comm ? comm_keep(request->comm) : NULL;
        batch->blamed_file = background_file_id(request);
    }

    int error = batch->inspects ? request_report(request, status)
                                : request_collect(request, handle, status);

    if (UNLIKELY(error) && !batch->error)
        batch->error = error;
    return error;
}

INLINE void collect_into(struct batch *batch, int index, MPI_Status *statuses, int slot)
{
    if (statuses == MPI_STATUSES_IGNORE)
        collect(batch, index, MPI_STATUS_IGNORE);
    else
        statuses[slot].MPI_ERROR = collect(batch, index, &statuses[slot]);
}

static int raise_error(const struct batch *batch, bool in_status)
{
    char text[MPI_MAX_ERROR_STRING];
    struct object *file = registry_find(KIND_FILE, batch->blamed_file);

    if (batch->blamed)
        error_set_owner(&batch->blamed->object);
    else if (batch->blamed_file)
        error_set_owner(file ? file : &no_file);
    error_blame(batch->error, call_name());
    error_text(batch->error, text, sizeof text);

    int error = error_raise(in_status ? error_make(ERROR_IN_STATUS, "%s", text) : batch->error);

    if (batch->blamed)
        comm_release(batch->blamed);
    return in_status ? MPI_ERR_IN_STATUS : error;
}

static inline int conclude(const struct batch *batch, bool in_status)
{
    return UNLIKELY(batch->error) ? raise_error(batch, in_status) : MPI_SUCCESS;
}

/* Returns whether it had to wait. */
INLINE bool await(MPI_Request handle)
{
    const struct request *request = handle_find(KIND_REQUEST, handle);

    if (!request || !request->holds)
        return false;
    if (request->role == ROLE_RECEIVE && request->comm && request->outcome.source >= 0)
        current_call->peer = request->comm->remote->members[request->outcome.source];
    else
        current_call->peer = request->peer ? request->peer->route.process : -1;
    current_call->tag = request->outcome.tag;
    WAIT_UNTIL(!request->holds);
    return true;
}

/* The index of a complete request; MPI_UNDEFINED if all are idle, and otherwise -1. */
static int find_complete(const struct batch *batch)
{
    int result = MPI_UNDEFINED;

    for (int i = 0; i < batch->count; i++) {
        enum state state = state_of(batch->handles[i]);

        if (state == COMPLETE)
            return i;
        if (state == PENDING)
            result = -1;
    }
    return result;
}

/* Programs take one request after another from the same long array. So a search of one goes on from
 * where the last ended. Returns -1 if it finds no request in that state, or meets a bad handle. */
static int find_next(const struct batch *batch, enum state wanted)
{
    static int latest[COMPLETE + 1];
    int index = latest[wanted] < batch->count ? latest[wanted] : 0;

    for (int left = batch->count; left > 0 && is_valid(batch->handles[index]); left--) {
        if (state_of(batch->handles[index]) == wanted)
            return latest[wanted] = index;
        index = index + 1 < batch->count ? index + 1 : 0;
    }
    return -1;
}

/* Takes in enough packets to be worth a search of the whole batch. */
static void gather(const struct batch *batch)
{
    if (batch->count > SHORT_BATCH)
        progress_gather((size_t)batch->count);
}

static int look_for_one(const struct batch *batch, bool waits)
{
    int found = find_complete(batch);
    struct waiter waiter = {0};

    if (found != -1) {
        progress_nudge();
        return found;
    }
    do {
        unsigned activity = progress_activity;

        if (waits)
            progress_wait_for_news(&waiter);
        else
            progress_poke();
        if (progress_activity != activity)
            gather(batch);
        found = find_complete(batch);
    } while (waits && found == -1);
    return found;
}

static int complete_any(struct batch batch, bool waits, int *index, int *flag, MPI_Status *status)
{
    TRY(check_array(&batch));
    NEED(index);
    NEED(flag);
    NEED(status);

    int found = batch.count > SHORT_BATCH ? find_next(&batch, COMPLETE) : -1;

    if (found >= 0) {
        progress_nudge();
    } else {
        TRY(check(&batch));
        found = look_for_one(&batch, waits);
    }
    *flag = found != -1;
    *index = found >= 0 ? found : MPI_UNDEFINED;
    if (found >= 0)
        collect(&batch, found, status);
    else if (*flag)
        collect(&(struct batch){.handles = &(MPI_Request){MPI_REQUEST_NULL}}, 0, status);
    return conclude(&batch, false);
}

static int complete_some(struct batch batch, bool waits, int *outcount, int indices[],
                         MPI_Status *statuses)
{
    TRY(check(&batch));
    NEED(outcount);
    REQUIRE(!batch.count || (indices && GIVEN(statuses)), ERROR_ARG,
            "the array of indices or statuses is NULL");
    if (batch.count > SHORT_BATCH && progress_poll())
        gather(&batch);
    if (look_for_one(&batch, waits) == MPI_UNDEFINED) {
        ANSWER(outcount, MPI_UNDEFINED);
    }
    *outcount = 0;
    for (int i = 0; i < batch.count; i++) {
        if (state_of(batch.handles[i]) == COMPLETE) {
            indices[*outcount] = i;
            collect_into(&batch, i, statuses, (*outcount)++);
        }
    }
    return conclude(&batch, true);
}

static bool any_pending(const struct batch *batch)
{
    for (int i = 0; i < batch->count; i++) {
        if (state_of(batch->handles[i]) == PENDING)
            return true;
    }
    return false;
}

/* Whether a long batch still has a pending request after a poke. */
static bool stays_pending(const struct batch *batch)
{
    if (find_next(batch, PENDING) < 0)
        return false;
    progress_poke();
    return find_next(batch, PENDING) >= 0;
}

INLINE int complete_all(struct batch batch, bool waits, int *flag, MPI_Status *statuses)
{
    TRY(check_array(&batch));
    NEED(flag);
    REQUIRE(!batch.count || GIVEN(statuses), ERROR_ARG, "the array of statuses is NULL");
    if (!waits && batch.count > SHORT_BATCH && stays_pending(&batch))
        ANSWER(flag, false);
    TRY(check(&batch));
    if (!waits && any_pending(&batch))
        progress_poke();
    else
        progress_nudge();
    *flag = waits || !any_pending(&batch);
    for (int i = 0; *flag && i < batch.count; i++) {
        await(batch.handles[i]);
        collect_into(&batch, i, statuses, i);
    }
    return conclude(&batch, true);
}

#define TAKEN(n, requests) ((struct batch){.count = (n), .handles = (requests)})
#define INSPECTED(n, requests)                                                                     \
    ((struct batch){.count = (n), .handles = (MPI_Request *)(requests), .inspects = true})

API(Wait, MPI_Request *request, MPI_Status *status)
{
    ENTER();
    struct batch batch = TAKEN(1, request);

    TRY(check(&batch));
    NEED(status);
    if (!await(*request))
        progress_nudge();
    collect(&batch, 0, status);
    return conclude(&batch, false);
}

API(Test, MPI_Request *request, int *flag, MPI_Status *status)
{
    ENTER();
    return complete_any(TAKEN(1, request), false, &(int){0}, flag, status);
}

API(Request_get_status, MPI_Request request, int *flag, MPI_Status *status)
{
    ENTER();
    return complete_any(INSPECTED(1, &request), false, &(int){0}, flag, status);
}

API(Waitany, int count, MPI_Request requests[], int *index, MPI_Status *status)
{
    ENTER();
    return complete_any(TAKEN(count, requests), true, index, &(int){0}, status);
}

API(Testany, int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status)
{
    ENTER();
    return complete_any(TAKEN(count, requests), false, index, flag, status);
}

API(Request_get_status_any, int count, const MPI_Request requests[], int *index, int *flag,
    MPI_Status *status)
{
    ENTER();
    return complete_any(INSPECTED(count, requests), false, index, flag, status);
}

API(Waitsome, int incount, MPI_Request requests[], int *outcount, int indices[],
    MPI_Status *statuses)
{
    ENTER();
    return complete_some(TAKEN(incount, requests), true, outcount, indices, statuses);
}

API(Testsome, int incount, MPI_Request requests[], int *outcount, int indices[],
    MPI_Status *statuses)
{
    ENTER();
    return complete_some(TAKEN(incount, requests), false, outcount, indices, statuses);
}

API(Request_get_status_some, int incount, const MPI_Request requests[], int *outcount,
    int indices[], MPI_Status *statuses)
{
    ENTER();
    return complete_some(INSPECTED(incount, requests), false, outcount, indices, statuses);
}

API(Waitall, int count, MPI_Request requests[], MPI_Status *statuses)
{
    ENTER();
    return complete_all(TAKEN(count, requests), true, &(int){0}, statuses);
}

API(Testall, int count, MPI_Request requests[], int *flag, MPI_Status *statuses)
{
    ENTER();
    return complete_all(TAKEN(count, requests), false, flag, statuses);
}

API(Request_get_status_all, int count, const MPI_Request requests[], int *flag,
    MPI_Status *statuses)
{
    ENTER();
    return complete_all(INSPECTED(count, requests), false, flag, statuses);
}
