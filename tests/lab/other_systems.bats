# ctest: slow timeout=2400 spare
# Guests and hosts that are not set up as the lab's own are.
# shellcheck disable=SC2154
bats_require_minimum_version 1.5.0
load helper
load spare

setup() { cd "$BATS_FILE_TMPDIR" || return; }

teardown() {
    clear_spare
    on_spare 'ip link delete own77 2>/dev/null || true'
}

# describe_with_image NAME [LINE...]: one guest, on the image that aids/build knows by that name.
describe_with_image() {
    cp "$("$TEST_SOURCE/tests/lab/aids/build" "$1")" "$1.qcow2"
    describe "$1" g "${@:2}"
    sed -i "s/memory: 512MiB/&, image: $1.qcow2/" "$1.yaml"
}

@test "a Debian 12 guest runs a job under its own Slurm" {
    describe_with_image debian-12 'scheduler: slurm'
    vfloom up -f debian-12.yaml --boot-timeout 900
    run -0 --separate-stderr in_guest debian-12.yaml g 'sinfo -V; srun hostname'
    [[ ${lines[0]} = *" 22.05."* ]]
    [ "${lines[1]}" = g ]
}

@test "a cloud kernel's first boot names the modules that it lacks, and the package that has them" {
    describe_with_image cloud-kernel 'home: {shared: false}'
    run -1 vfloom up -f cloud-kernel.yaml --boot-timeout 900
    [[ $output = *"lacks a kernel module; add linux-image-amd64"* ]]
}

@test "the home is served on a VLAN that the host has too" {
    on_spare "ip link add link $(spare_interface) name own77 type vlan id 77 &&
        ip link set $(spare_interface) up && ip link set own77 up"
    describe shared g 'fabric: {vlan: 77}' 'home: {size: 64MiB}'
    vfloom up -f shared.yaml --no-check
    [ "$(in_guest shared.yaml g 'findmnt -no FSTYPE /home')" = nfs4 ]
}
