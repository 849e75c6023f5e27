#!/usr/bin/env bats
bats_require_minimum_version 1.5.0

# describe NAME PKEY [GUID]
describe() {
    printf 'name: %s\nfabric: {type: infiniband, pkey: %s}\nguests: [{names: g1%s}, {names: g2}]\n' \
        "$1" "$2" "${3:+, guid: $3}" >"$1.yaml"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    describe a 0x0010 0x0200000000000001
    printf '# the site\nDefault=0x7fff, ipoib : ALL=full ;\nio=0x0002 : 0x1=full ;' >conf
    cp conf site
}

@test "guests are full members of their partition and limited members of the default" {
    run -0 vfloom partitions -f a.yaml
    [[ $output == *$'vfloom_a=0x0010, ipoib, indx0 :\n    0x0200000000000001=full, # g1\n'* ]]
    [[ $output == *$'Default=0x7fff :\n    0x0200000000000001=limited, # g1\n'* ]]
    run -0 vfloom partitions -f a.yaml --json
    [ "$(jq -c '[.pkey, .guests[0].guid]' <<<"$output")" = '[16,"02:00:00:00:00:00:00:01"]' ]
}

@test "without a partition of their own they stay full members of the default" {
    describe b 0x7fff
    run -0 vfloom partitions -f b.yaml
    [[ $output == *=full* && $output != *limited* && $output != *vfloom_b* ]]
}

@test "a merge replaces only its own block, through a link, keeping the mode" {
    describe b 0x0011
    chmod 640 conf
    ln -s conf link
    vfloom partitions -f a.yaml --merge link
    vfloom partitions -f b.yaml --merge link
    describe a 0x0012
    vfloom partitions -f a.yaml --merge link
    diff conf <(cat site && echo && vfloom partitions -f a.yaml && vfloom partitions -f b.yaml)
    [ -L link ]
    [ "$(stat -c %a conf)" = 640 ]
    run -0 vfloom partitions -f a.yaml --merge conf --json
    [ "$(jq .changed <<<"$output")" = false ]
    vfloom partitions -f a.yaml --merge conf --remove
    vfloom partitions -f b.yaml --merge conf --remove
    diff conf <(cat site && echo)
}

@test "a new file keeps everyone else in the default partition" {
    vfloom partitions -f a.yaml --merge new
    [ "$(head -n 1 new)" = "Default=0x7fff, ipoib : ALL=full ;" ]
}

@test "so does a file with no rule of the site's, even one that an earlier merge left shut" {
    { printf '# the site\r\n' && vfloom partitions -f a.yaml; } >conf
    vfloom partitions -f a.yaml --merge conf
    vfloom partitions -f a.yaml --merge conf
    diff conf <(printf '# the site\r\nDefault=0x7fff, ipoib : ALL=full ;\n' && vfloom partitions -f a.yaml)
}

@test "that rule goes above the other clusters' blocks, which it would override" {
    describe b 0x0011
    vfloom partitions -f a.yaml >conf
    vfloom partitions -f b.yaml --merge conf
    diff conf <(echo 'Default=0x7fff, ipoib : ALL=full ;' && vfloom partitions -f a.yaml && vfloom partitions -f b.yaml)
}

@test "another cluster's P_Key or GUID is refused, also in a file with CRLF" {
    vfloom partitions -f a.yaml --merge conf
    sed -i 's/$/\r/' conf
    cp conf before
    describe b 0x8010
    run -1 vfloom partitions -f b.yaml --merge conf
    [[ $output == *"[tenant-conflict]: cluster a holds P_Key 0x0010, at conf:5"* ]]
    describe b 0x0011 02:00:00:00:00:00:00:01
    run -1 vfloom partitions -f b.yaml --merge conf
    [[ $output == *"[guid-invalid] g1: cluster a holds its GUID"* ]]
    cmp conf before
}

@test "a broken block, UTF-16 and an Ethernet cluster are refused, and nothing is lost" {
    printf '\n# BEGIN vfloom cluster a\nmine=0x3 : ALL ;\n' >>conf
    iconv -t UTF-16 site >wide
    sha256sum conf wide >sums
    run -2 vfloom partitions -f a.yaml --merge conf
    [[ $output == *"the file ends inside a block"* ]]
    run -2 vfloom partitions -f a.yaml --merge wide
    sha256sum --check --quiet sums
    printf 'name: e\nfabric: {type: roce}\nguests: [{names: g}]\n' >e.yaml
    run -2 vfloom partitions -f e.yaml
}

@test "merges at the same moment all arrive" {
    local pids=()
    for i in 1 2 3 4 5 6 7 8; do
        describe "c$i" "0x002$i"
        vfloom partitions -f "c$i.yaml" --merge conf &
        pids+=($!)
    done
    wait "${pids[@]}"
    [ "$(grep -c '^# END' conf)" = 8 ]
}

@test "a byte-order mark and lone CRs, which opensm misreads, are mended" {
    for text in "$(cat site)" '# only a comment'; do
        echo "$text" >clean
        { printf '\xef\xbb\xbf'; tr '\n' '\r' <clean; } >saved
        vfloom partitions -f a.yaml --merge clean
        vfloom partitions -f a.yaml --merge saved
        cmp clean saved
    done
}

@test "UTF-16 is refused with a command that converts it" {
    iconv -f UTF-8 -t UTF-16 site >saved
    run -2 vfloom partitions -f a.yaml --merge saved
    sh -c "${output##*run: }"
    vfloom partitions -f a.yaml --merge saved
    vfloom partitions -f a.yaml --merge conf
    cmp conf saved
}
