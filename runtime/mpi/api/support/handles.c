#include "runtime/mpi/api/support/handles.h"

#include "runtime/mpi/io/file.h"

#include <errno.h>
#include <sys/utsname.h>

int comm_find_intra(MPI_Comm handle, struct comm **comm)
{
    TRY(comm_find(handle, comm));
    REQUIRE(!(*comm)->inter, ERROR_COMM, "comm is an intercommunicator");
    return MPI_SUCCESS;
}

int comm_find_inter(MPI_Comm handle, struct comm **comm)
{
    TRY(comm_find(handle, comm));
    REQUIRE((*comm)->inter, ERROR_COMM, "comm is not an intercommunicator");
    return MPI_SUCCESS;
}

MPI_Comm comm_handle(const struct comm *comm)
{
    return !comm                 ? MPI_COMM_NULL
           : comm == &comm_world ? MPI_COMM_WORLD
           : comm == &comm_self  ? MPI_COMM_SELF
                                 : handle_of(KIND_COMM, comm->object.id);
}

int group_find(MPI_Group handle, struct group **group)
{
    *group = handle == MPI_GROUP_EMPTY ? &empty_group : handle_find(KIND_GROUP, handle);
    REQUIRE(*group, ERROR_GROUP, "group (%#x) is null, freed or not a group", SHOWN(handle));
    return MPI_SUCCESS;
}

MPI_Group group_publish(struct group *group)
{
    if (group == &empty_group)
        return MPI_GROUP_EMPTY;
    if (!group->id)
        group->id = registry_add(KIND_GROUP, group);
    return handle_of(KIND_GROUP, group->id);
}

MPI_Datatype datatype_handle(const struct datatype *type)
{
    static const MPI_Datatype predefined[TYPE_LIMIT] = {
#define BASIC(name, ...) [TYPE_##name] = MPI_##name,
#define PAIR(name, ...) [TYPE_##name] = MPI_##name,
#include "runtime/mpi/datatype/predefined.def"
    };

    return type->predefined ? predefined[datatype_which(type)]
                            : handle_of(KIND_DATATYPE, type->object.id);
}

MPI_Datatype datatype_publish(struct datatype *type)
{
    if (!type->predefined && !type->object.id)
        type->object.id = registry_add(KIND_DATATYPE, type);
    type->user_references++;
    return datatype_handle(type);
}

static bool is_numeric_byte(const struct datatype *type)
{
    return ABI_BYTES_ARE_NUMBERS && type->element == &predefined_types[TYPE_BYTE];
}

int op_find_for(MPI_Op handle, const struct datatype *type, struct op **op)
{
    TRY(op_find(handle, op));
    REQUIRE(op_can_reduce(*op, is_numeric_byte(type) ? &predefined_types[TYPE_UINT8_T] : type),
            ERROR_OP, "op (%#x) is not defined for %s", SHOWN(handle),
            type->element ? type->element->object.name : "a mixed datatype");
    return MPI_SUCCESS;
}

struct info *info_of_environment(void)
{
    struct info *info = info_copy(NULL);
    const char *size = getenv("PMI_SIZE");
    struct utsname system;

    /* The answer must be the same before MPI_Init as after it. */
    info_set(info, "command", program_invocation_name);
    info_set(info, "maxprocs", size ? size : "1");
    if (uname(&system) == 0) {
        info_set(info, "host", system.nodename);
        info_set(info, "arch", system.machine);
    }
    return info;
}

int info_find(MPI_Info handle, struct info **info)
{
    static struct info *environment;

    if (handle == MPI_INFO_ENV && !environment)
        environment = info_of_environment();
    *info = handle == MPI_INFO_ENV ? environment : handle_find(KIND_INFO, handle);
    REQUIRE(*info, ERROR_INFO, "info (%#x) is null, freed or not an info object", SHOWN(handle));
    return MPI_SUCCESS;
}

int info_find_optional(MPI_Info handle, struct info **info)
{
    *info = NULL;
    return handle == MPI_INFO_NULL ? MPI_SUCCESS : info_find(handle, info);
}

MPI_Info info_publish(struct info *info)
{
    return handle_of(KIND_INFO, registry_add(KIND_INFO, info));
}

static const struct {
    MPI_Errhandler handle;
    struct errhandler *handler;
} errhandlers[] = {
    {MPI_ERRORS_ARE_FATAL, &errors_are_fatal}, {MPI_ERRORS_ARE_FATAL, &errors_unchosen},
    {MPI_ERRORS_RETURN, &errors_return},       {MPI_ERRORS_ABORT, &errors_abort},
#ifdef ERRORS_THROW_EXCEPTIONS
    {ERRORS_THROW_EXCEPTIONS, &errors_throw},
#endif
};

static struct errhandler *errhandler_lookup(MPI_Errhandler handle)
{
    for (size_t i = 0; i < COUNT_OF(errhandlers); i++) {
        if (errhandlers[i].handle == handle)
            return errhandlers[i].handler;
    }
#ifdef HANDLE_KINDS /* in Open MPI's ABI, a handler that the MPI:: classes made has an address */
    return handle_lookup(KIND_ERRHANDLER, handle);
#else
    return handle_find(KIND_ERRHANDLER, handle);
#endif
}

MPI_Errhandler errhandler_handle(const struct errhandler *handler)
{
    for (size_t i = 0; i < COUNT_OF(errhandlers); i++) {
        if (errhandlers[i].handler == handler)
            return errhandlers[i].handle;
    }
#ifdef HANDLE_KINDS
    if (handler->state.data)
        return handler->state.data;
#endif
    return handle_of(KIND_ERRHANDLER, handler->id);
}

int errhandler_find(MPI_Errhandler handle, struct errhandler **errhandler)
{
    *errhandler = errhandler_lookup(handle);
    REQUIRE(*errhandler, ERROR_ARG, "errhandler (%#x) is not an error handler", SHOWN(handle));
    return MPI_SUCCESS;
}

int file_find(MPI_File handle, struct file **file)
{
    *file = file_lookup(handle);
    error_set_owner(*file ? &(*file)->object : &no_file);
    REQUIRE(*file, ERROR_FILE, "fh is null, closed or not a file");
    return MPI_SUCCESS;
}

any_handle object_handle(const struct object *object)
{
    if (object->kind == KIND_COMM)
        return comm_handle((const struct comm *)object);
    if (object->kind == KIND_DATATYPE)
        return datatype_handle((const struct datatype *)object);
    if (object->kind == KIND_SESSION && !object->id)
        return MPI_SESSION_NULL;
    return handle_of(object->kind, object->id);
}
