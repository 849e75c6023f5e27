# eventually COMMAND...: succeeds within 60 s.
eventually() {
    local start=$SECONDS
    until "$@"; do
        if ((SECONDS - start > 60)); then echo "still failing: $*" && return 1; fi
        sleep 0.02
    done
}
