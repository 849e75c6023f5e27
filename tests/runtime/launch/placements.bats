# Placements beside those of Open MPI's and MPICH's own launchers, on a machine that hwloc makes up:
# 2 packages of 2 NUMA nodes of 4 cores of 2 threads. Core N has the CPUs 2N and 2N + 1.
# shellcheck disable=SC2016,SC2030,SC2031,SC2086 # options are split, and bats sets $output
load helper

setup() {
    enter_scratch
    export HWLOC_SYNTHETIC='package:2 l3:2 numa:1 l2:2 core:2 pu:2'
}

plan() { vfloom-mpiexec -launcher fork --dry-run --json "$@" true </dev/null; }

# Each rank's CPUs, and each rank's node.
cpus() { plan "$@" | jq -r '[.nodes[].programs[].ranks[]] | sort_by(.rank) | map(.cpus // "-") | join(" ")'; }
nodes() { plan "$@" | jq -r '[.nodes[] | [.programs[].ranks[].rank, .name] | .[-1] as $n | .[:-1][] | [., $n]] | sort | map(.[1]) | join("")'; }

# Turns lines with a letter for each CPU, B or 1 if it is bound, into lists such as 0-3,8.
as_lists() {
    awk '{
        list = ""
        for (i = 1; i <= length($0); i++) {
            if (substr($0, i, 1) !~ /[B1]/) continue
            for (last = i; substr($0, last + 1, 1) ~ /[B1]/;) last++
            list = list (list == "" ? "" : ",") (i - 1) (last > i ? "-" last - 1 : "")
            i = last
        }
        print list
    }' | xargs
}

open_mpi() {
    timeout 60 mpirun.openmpi --allow-run-as-root -H localhost:32 "$@" --do-not-launch --display-map true 2>&1 </dev/null |
        sed -nE 's/.*Process rank: ([0-9]+).*[: ](\[[][B./]*)$/\1 \2/p' | sort -n | cut -d' ' -f2 | tr -d '[]/' | as_lists
}

# Its input never ends. Hydra would tell its proxy of the end, and die of SIGPIPE if that had left.
hydra() {
    [ -p silence ] || mkfifo silence
    HYDRA_TOPO_DEBUG=1 timeout 60 mpiexec.hydra "$@" true <>silence | sort -k2n | cut -d' ' -f4 | as_lists
}

# agrees LAUNCHER: for each line of options on the input.
agrees() {
    local options theirs ours different=0
    while read -r options; do
        theirs=$($1 $options) ours=$(cpus $options)
        [ -n "$theirs" ] && [ "$ours" = "$theirs" ] && continue
        echo "$options: $theirs from $1, but $ours from ours"
        different=1
    done
    return $different
}

@test "CPUs are those that Open MPI gives" {
    agrees open_mpi <<'EOF'
-n 4 --map-by core
-n 4 --map-by socket
-n 4 --map-by socket --bind-to core
-n 6 --map-by numa --bind-to core
-n 4 --map-by l3cache
-n 4 --map-by l2cache --bind-to socket
-n 4 --map-by hwthread --bind-to hwthread
-n 4 --map-by core --bind-to hwthread
-n 4 --map-by socket --bind-to l2cache
-n 4 --map-by slot:PE=2
-n 4 --map-by socket:PE=2
-n 4 --map-by node:PE=3 --bind-to core
-n 4 --map-by numa:PE=2 --use-hwthread-cpus
-n 4 --map-by socket --rank-by core --bind-to core
-n 4 --map-by socket --rank-by slot --bind-to core
-n 4 --map-by socket --rank-by core
--map-by ppr:2:socket --bind-to socket
--map-by ppr:2:socket --bind-to core
--map-by ppr:2:socket --bind-to core --rank-by socket
--map-by ppr:2:socket:PE=3
--map-by ppr:4:node:PE=2
--map-by ppr:4:node --bind-to core
--npersocket 2 --bind-to core
EOF
}

@test "CPUs are those that Hydra gives" {
    agrees hydra <<'EOF'
-n 4 -bind-to core
-n 4 -bind-to core:2
-n 4 -bind-to socket
-n 3 -bind-to numa:2
-n 4 -bind-to hwthread
-n 4 -bind-to rr
-n 4 -bind-to l3cache
-n 2 -bind-to user:0+2,5
-n 4 -bind-to core -map-by socket
-n 4 -bind-to core -map-by core:2
-n 4 -bind-to core:2 -map-by numa
-n 4 -bind-to hwthread -map-by core
-n 4 -bind-to socket -map-by core
EOF
}

@test "lists of CPUs are followed, and one that the node lacks stops the job" {
    [ "$(cpus --map-by ppr:1:numa:PE=1)" = '0-1 8-9 16-17 24-25' ]
    [ "$(cpus -n 2 --cpu-set 2,3,9 --bind-to core)" = '4-5 6-7' ]
    [ "$(cpus -n 3 --cpu-set 2,9)" = '4-5,18-19 4-5,18-19 4-5,18-19' ]
    [ "$(cpus -n 2 --map-by pe-list=9,2:ordered)" = '18-19 4-5' ]
    [ "$(cpus -n 2 -d 2 -d)" = '0-3 4-7' ]
    [ "$(MV2_CPU_MAPPING=1:4-5,9 cpus -n 2)" = '1 4-5,9' ]
    run -1 plan --bind-to user:0,32 -n 2
    [[ $output == *'no CPUs 32'* ]]
}

@test "Intel MPI's variables pin ranks, unless an option does" {
    export I_MPI_PIN_PROCESSOR_LIST=7,2-3
    [ "$(cpus -n 4)" = '7 2 3 7' ]
    [ "$(cpus -n 2 --bind-to socket)" = '0-15 16-31' ]
    [ "$(cpus -n 2 -genv I_MPI_PIN off)" = '- -' ]
    [ "$(cpus -n 2 -genv I_MPI_PIN_PROCESSOR_LIST allcores:map=scatter)" = '0-1 16-17' ]
    [ "$(OMP_NUM_THREADS=4 I_MPI_PIN_DOMAIN=omp cpus -n 2)" = '0-3 4-7' ]
    [ "$(I_MPI_PIN_DOMAIN='[0x30,f00]' cpus -n 2)" = '4-5 8-11' ]
    [ "$(cpus -n 2 -binding 'pin=1;domain=numa')" = '0-7 8-15' ]
    I_MPI_PIN_PROCESSOR_LIST=all:grain=2 run -0 cpus -n 2
    [[ $output == *'I_MPI_PIN_PROCESSOR_LIST is not followed'*'0-15 16-31' ]]
}

@test "a rankfile gives nodes and CPUs" {
    printf 'rank 1=+n0 slot=0:0,1\r\n# first\r\nrank 0 = b slot=1:0-2\r\nrank 2=b slot=1-2\r\nrank 3=a slot=1:*' >ranks
    [ "$(cpus -H a,b -rf ranks)" = '16-21 0-3 2-5 16-31' ]
    [ "$(nodes -H a,b --map-by rankfile:file=ranks)" = baba ]
    run -1 plan -H a,b -rf ranks -n 5
    [[ $output == *'rank 4 no place'* ]]
    printf 'rank 0=a slot=0\nrank 2=a slot=1\n' >ranks
    run -2 plan -rf ranks
    [[ $output == *'no line for rank 1'* ]]
}

@test "ranks are mapped and numbered across nodes" {
    [ "$(nodes -H a,b --map-by ppr:2:socket)" = aaaabbbb ]
    [ "$(nodes -H a,b --map-by ppr:2:socket --rank-by node)" = abababab ]
    [ "$(nodes -H a,b --map-by ppr:2:socket --rank-by socket:span)" = aabbaabb ]
    [ "$(nodes -H a:4,b:4 -n 6 --map-by node --rank-by slot)" = aaabbb ]
    [ "$(nodes -H a:4,b:4 -n 6 --map-by socket:span)" = aabbaa ]
    [ "$(nodes -H a,a,b,b --map-by node)" = abab ]
    [ "$(nodes -H a:2,b,a --mca rmaps seq)" = aba ]
    [ "$(nodes -H localhost,a,b -nolocal)" = ab ]
}

@test "max-slots and -nooversubscribe limit the nodes" {
    printf 'a slots=1 max-slots=2\nb max_slots=3\n' >hosts
    [ "$(nodes -f hosts -n 5)" = abbba ]
    run -1 plan -f hosts -n 6
    [[ $output == *max-slots* ]]
    run -1 plan -H a:2 -n 3 --map-by slot:NOOVERSUBSCRIBE
    [ "$(nodes -H a:2 -n 3 --map-by :OVERSUBSCRIBE)" = aaa ]
}

@test "-H chooses among a hostfile's hosts, and --add-host adds to them" {
    printf 'a slots=2\nb slots=3\nc slots=1\n' >hosts
    [ "$(nodes --hostfile hosts -H c,a)" = caa ]
    [ "$(nodes -H b:2 --hostfile hosts)" = bb ]
    [ "$(nodes --hostfile hosts -H a --add-host d:2)" = aadd ]
    run -2 plan --hostfile hosts -H d
    [[ $output == *'d is not one of them'* ]]
    printf 'b\na\nb\n' >order
    [ "$(nodes --map-by seq:file=order:oversubscribe)" = bab ]
}

@test "a hostfile binds each node in its own way" {
    printf 'a:2 binding=user:4,6\nb:2 binding=map=3,1\nc:2 binding=domain=[F,F0]\nd:2\n' >hosts
    [ "$(cpus -f hosts -bind-to socket)" = '4 6 3 1 0-3 4-7 0-15 16-31' ]
    echo 'a binding=rack' >hosts
    run -2 plan -f hosts
    [[ $output == *"binding= of a"*"not 'rack'"* ]]
}

@test "--map-by dist names its device in any of three ways, and says if a node lacks it" {
    for how in 'dist:absent0' 'dist:span,device=absent0' 'dist -mca rmaps_dist_device absent0'; do
        [ "$(cpus -n 2 --map-by $how)" = '0-1 2-3' ]
        plan --map-by $how | grep 'has no device absent0'
    done
    [ "$(nodes -H a:2,b:2 --map-by dist:span -n 2)" = ab ]
}

@test "PBS, LSF and Grid Engine give the nodes and the count" {
    printf '%s\n' a a b >list
    printf 'a 2 all.q@a UNDEFINED\nb 1 all.q@b 0,0:0,1\n' >grid
    [ "$(PBS_NODEFILE=list nodes)" = aab ]
    [ "$(PBS_NODEFILE=list nodes -ppn 1)" = ab ]
    [ "$(LSB_MCPU_HOSTS='a 2 b 1 ' nodes)" = aab ]
    [ "$(LSB_HOSTS='a a b' nodes -n 2)" = aa ]
    [ "$(PE_HOSTFILE=grid nodes)" = aab ]
    [ "$(PE_HOSTFILE=grid nodes -H c)" = c ]
    PBS_NODEFILE=absent run -1 plan
    [[ $output == *'PBS_NODEFILE: cannot read absent'* ]]
}

@test "mpirun starts a rank for each core, and mpirun_rsh takes hosts before the program" {
    local bin=$VFLOOM_PREFIX/lib/vfloom/mpi/bin
    [ "$("$bin/mpirun" --dry-run --json true | jq .ranks)" = 16 ]
    [ "$("$bin/mpirun" --dry-run --json --map-by socket:PE=4 true | jq .ranks)" = 4 ]
    [ "$("$bin/mpiexec" --dry-run --json true | jq .ranks)" = 1 ]
    [ "$(plan --use-hwthread-cpus | jq .ranks)" = 32 ]
    run -0 "$bin/mpirun_rsh" -launcher fork -np 2 a b MODE=fast sh -c 'echo $VFLOOM_NODE $MODE'
    prints 'a fast' 'b fast'
}

@test "programs that name the same slots fill them one after another" {
    printf '%s\n' a a b b >list
    [ "$(nodes -n 2 -f list true : -n 2 -f list)" = aabb ]
    [ "$(nodes -H c true : -n 1 -H a:2,b:2 true : -n 2 -H a:2,b:2)" = caab ]
    [ "$(nodes -n 2 -H a,b true : -n 2 -H a,b)" = abab ]
}

@test "a later program's placement replaces an earlier one's with a warning" {
    run -0 plan -H a,b -n 2 -ppn 1 true : -n 4 -ppn 2
    [[ $output == *'for all programs'* ]]
    run -0 plan -H a,b -n 2 -ppn 2 --bind-to core true : -n 2 -ppn 2 --bind-to core
    [[ $output != *'for all programs'* ]]
}

@test "--map-by slot wins over the variables" {
    [ "$(OMPI_MCA_rmaps_base_mapping_policy=node nodes -H a:2,b:2)" = abab ]
    [ "$(OMPI_MCA_rmaps_base_mapping_policy=node nodes -H a:2,b:2 --map-by slot)" = aabb ]
    [ "$(I_MPI_PIN_ORDER=scatter cpus -n 2 --map-by slot --bind-to core)" = '0-1 2-3' ]
}

@test "ranks that are not bound still keep to --cpu-set" {
    [ "$(cpus -n 2 --cpu-set 2,9 --bind-to none)" = '4-5,18-19 4-5,18-19' ]
}
