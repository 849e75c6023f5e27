/* Prints how each of many random datatypes was made, and its bounds. Listed blocks are aligned,
 * since otherwise Open MPI's bounds depend on their order, and MPICH's on how it was built. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int draw(int limit)
{
    static unsigned long state = 1;

    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (int)((state >> 33) % (unsigned long)limit);
}

static void print_bounds(MPI_Datatype type)
{
    MPI_Aint lb, extent, true_lb, true_extent;

    MPI_Type_get_extent(type, &lb, &extent);
    MPI_Type_get_true_extent(type, &true_lb, &true_extent);
    printf("has %ld %ld and truly %ld %ld\n", (long)lb, (long)extent, (long)true_lb,
           (long)true_extent);
}

static MPI_Datatype draw_type(int depth);

static MPI_Datatype draw_struct(MPI_Datatype first, const int *lengths, const MPI_Aint *places,
                                int depth)
{
    MPI_Datatype types[3] = {first}, made;

    types[1] = draw_type(draw(depth));
    types[2] = draw_type(0);
    MPI_Type_create_struct(3, lengths, places, types, &made);
    return made;
}

static MPI_Datatype draw_type(int depth)
{
    static const char *const names[] = {"contiguous", "vector", "hvector",  "hindexed",
                                        "resized",    "dup",    "subarray", "struct"};
    const MPI_Datatype basics[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE};
    int choice = draw(depth ? 8 : 4), lengths[3];
    MPI_Aint places[3];
    MPI_Datatype made;

    if (!depth) {
        printf("%d ", 1 << choice);
        return basics[choice];
    }

    MPI_Datatype old = draw_type(depth - 1);

    for (int i = 0; i < 3; i++) {
        lengths[i] = 1 + draw(3);
        places[i] = (draw(10) - 2) * 8L;
    }
    if (choice == 0)
        MPI_Type_contiguous(lengths[0], old, &made);
    else if (choice == 1)
        MPI_Type_vector(lengths[0], lengths[1], (int)places[0], old, &made);
    else if (choice == 2)
        MPI_Type_create_hvector(lengths[0], lengths[1], places[0] + (places[0] > 0), old, &made);
    else if (choice == 3)
        MPI_Type_create_hindexed(3, lengths, places, old, &made);
    else if (choice == 4)
        MPI_Type_create_resized(old, places[0], lengths[0] + labs(places[1]), &made);
    else if (choice == 5)
        MPI_Type_dup(old, &made);
    else if (choice == 6)
        MPI_Type_create_subarray(2, (int[]){4, 5}, lengths, (int[]){1, 2}, MPI_ORDER_C, old, &made);
    else
        made = draw_struct(old, lengths, places, depth);
    printf("%s(%d %d %d, %ld %ld %ld) ", names[choice], lengths[0], lengths[1], lengths[2],
           (long)places[0], (long)places[1], (long)places[2]);
    return made;
}

/* Every choice among the two markers and two values, alone and then in a struct with a value beyond
 * them. */
static void print_types_with_markers(void)
{
#ifdef MPICH_VERSION
    for (int chosen = 1; chosen < 16; chosen++) {
        MPI_Datatype types[] = {MPI_LB, MPI_INT, MPI_CHAR, MPI_UB}, inner, outer;
        MPI_Aint places[] = {8, 16, 24, 35};
        int count = 0;

        for (int i = 0; i < 4; i++) {
            types[count] = types[i];
            places[count] = places[i];
            count += chosen >> i & 1;
        }
        MPI_Type_create_struct(count, (int[]){1, 1, 1, 1}, places, types, &inner);
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 64},
                               (MPI_Datatype[]){inner, MPI_CHAR}, &outer);
        printf("markers %d ", chosen);
        print_bounds(inner);
        if (chosen & 6)
            print_bounds(outer);
    }
#endif
}

int main(void)
{
    MPI_Init(NULL, NULL);
    for (int i = 0; i < 3000; i++)
        print_bounds(draw_type(1 + i % 3));
    print_types_with_markers();
    return MPI_Finalize();
}
