/* Attributes that programs cache on communicators, datatypes and windows. */
#pragma once

#include "runtime/mpi/api/support/handles.h"

/* How a language sees a value. The numbers are those that MPICH's Fortran binding passes. */
enum attribute_form {
    FORM_POINTER = 0,
    FORM_ADDRESS = 1,
    FORM_INTEGER = 3
};

/* Other languages' bindings call their users' callbacks through these. */
typedef int copy_proxy(MPI_Copy_function *function, any_handle object, int key, void *state,
                       enum attribute_form form, void *value, void **copy, int *flag);
typedef int delete_proxy(MPI_Delete_function *function, any_handle object, int key,
                         enum attribute_form form, void *value, void *state);

/* MPI_COMM_DUP_FN and its kin. It is inline so that an ABI can export it under its own names. */
static inline int copy_value(MPI_Comm object UNUSED, int key UNUSED, void *state UNUSED, void *in,
                             void *out, int *flag)
{
    *(void **)out = in;
    *flag = 1;
    return MPI_SUCCESS;
}

int keyval_create(enum object_kind kind, MPI_Copy_function *on_copy, MPI_Delete_function *on_delete,
                  void *state, int *key);
int keyval_free(enum object_kind kind, int *key);
void keyval_set_proxies(int key, copy_proxy *on_copy, delete_proxy *on_delete);

int attribute_set(struct object *object, int key, void *value, enum attribute_form form);
/* Knows the predefined attributes too. */
int attribute_get(struct object *object, int key, void *value, int *flag, enum attribute_form form);
int attribute_delete(struct object *object, int key);

int attributes_copy(const struct object *from, struct object *to);
/* Newest first. Stops at a callback that fails. */
int attributes_delete(struct object *object);
