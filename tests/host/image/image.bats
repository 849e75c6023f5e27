# vfloom image, as far as it goes without building one. tests/lab/image.bats has the rest.
bats_require_minimum_version 1.5.0

setup() { export VFLOOM_CACHE=$BATS_TEST_TMPDIR/cache; }

as_ordinary_user() {
    if [ "$EUID" != 0 ]; then "$@"; else unshare --user --map-user=1000 "$@"; fi
}

@test "ensure --cached builds nothing, and says so by its status" {
    run -3 vfloom image ensure --cached
    [ ! -e "$VFLOOM_CACHE" ]
}

@test "a user who is not root is given the command to run" {
    as_ordinary_user true || skip "user namespaces are not allowed here"
    run -1 as_ordinary_user vfloom image ensure --packages tree,bc
    [[ $output = *image-missing* ]]
    [[ $output = *"sudo vfloom image build --no-lab --packages bc,tree"* ]]
}

@test "a bad package name is bad usage" {
    run -2 vfloom image build --packages 'tree,--allow-unauthenticated'
    [[ $output = *"'--allow-unauthenticated' cannot be the name of a Debian package"* ]]
    [ ! -e "$VFLOOM_CACHE" ]
}

@test "a mirror that does not answer ends in a finding, and leaves nothing in the cache" {
    [ "$EUID" = 0 ] || skip "only root builds images"
    export VFLOOM_SECURITY_MIRROR=file://$BATS_TEST_TMPDIR/no-mirror
    VFLOOM_MIRROR=$VFLOOM_SECURITY_MIRROR run -1 --separate-stderr \
        vfloom image build --no-lab --json
    jq -e '.findings[0] | .id == "image-build-failed" and any(.evidence[]; test("no-mirror"))' \
        <<<"$output"
    [ -z "$(find "$VFLOOM_CACHE" -mindepth 1 ! -name '*.lock')" ]
}

@test "a copy without the guest agent names the package" {
    mkdir -p "$BATS_TEST_TMPDIR/libexec/vfloom"
    cp "$VFLOOM_PREFIX/libexec/vfloom/vfloom-image" "$BATS_TEST_TMPDIR/libexec/vfloom"
    run -1 "$BATS_TEST_TMPDIR/libexec/vfloom/vfloom-image" ensure
    [[ $output = *"install the package vfloom-guest"* ]]
}

@test "the tools disk needs no appliance" {
    run -0 vfloom image ensure --cached --tools-only
    jq -e 'keys == ["tools"]' <<<"$output"
    unsquashfs -cat "$(jq -r .tools.path <<<"$output")" bin/vfloom | cmp - "$VFLOOM_PREFIX/bin/vfloom"
}

@test "a refresh that cannot install Debian keeps the images" {
    [ "$EUID" = 0 ] || skip "only root builds images"
    mkdir -p "$BATS_TEST_TMPDIR/bin" "$VFLOOM_CACHE"/{base,appliance}-0123456789abcdef
    ln -s /bin/false "$BATS_TEST_TMPDIR/bin/mmdebstrap"
    PATH=$BATS_TEST_TMPDIR/bin:$PATH run -1 vfloom image build --refresh
    [[ $output = *image-build-failed* ]]
    ls -d "$VFLOOM_CACHE"/{base,appliance}-0123456789abcdef
}
