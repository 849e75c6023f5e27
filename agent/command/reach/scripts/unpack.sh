#!/bin/sh
# unpack.sh DESTINATION PATTERN [OWNERS]: reads the archives of pack.sh.
# It takes only what the pattern asked for, since a guest is not trusted to name files here. An
# empty pattern takes all; so does a dot, into a folder.
# With OWNERS, files keep their owners and modes. It is "untrusted" for files from a guest, or else
# the sender's UID:GID, whose own files become root's. Each line of output is a warning.
to=$1 pattern=$2 owners=${3:-} IFS=

fail() {
    printf '%s\n' "$1" >&2
    exit 1
}
is_there() { case $1 in */. | */..) false ;; *) [ -e "$1" ] || [ -L "$1" ] ;; esac; }
is_folder() { [ -d "$1" ] && [ ! -L "$1" ]; }
# shellcheck disable=SC3013 # dash and bash have -ef
is_own_stream() { [ "$1" -ef /dev/stdin ] || [ "$1" -ef /dev/stdout ] || [ "$1" -ef /dev/stderr ]; }

extract() (
    cd "$draft" || exit
    if [ -z "$owners" ]; then set -- --no-same-owner --no-same-permissions
    else set -- --same-owner --same-permissions --numeric-owner; fi
    # The draft is its own top folder, which must stay closed while it is filled.
    tar -x -i -f - "$@" --no-overwrite-dir --warning=no-timestamp || exit
    # Only root's tar makes devices.
    [ -n "$owners" ] || [ "$(id -u)" = 0 ] || exit 0
    case $owners in
    '' | untrusted)
        find . \( -type b -o -type c \) -printf 'left out the device %P\n' -delete &&
            find . -type f -perm /6000 -printf 'took the set-ID bits from %P\n' -exec chmod ug-s {} +
        ;;
    0:*) ;;
    *) chown -hR --from="${owners%:*}" 0 . && chown -hR --from=":${owners#*:}" :0 . ;;
    esac
)

# Moving keeps owners, and leaves a folder that exists as it is.
merge_by_moving() (
    if ! is_folder "$1" || [ ! -d "$2" ]; then exec mv -fT "$1" "$2"; fi
    # An earlier copy from the guest may have put the link there, and it may lead anywhere.
    if [ "$owners" = untrusted ] && [ -L "$2" ]; then fail "$2 is a link, and no folder"; fi
    for entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
        if is_there "$entry"; then merge_by_moving "$entry" "$2/${entry##*/}" || exit; fi
    done
)

# Only root can move things out of a folder that is not writable.
put() {
    if [ -n "$owners" ]; then
        merge_by_moving "$1" "$2"
    elif is_folder "$1" && { [ -d "$2" ] || [ ! -w "$1" ]; }; then
        cp -RlPT --remove-destination "$1" "$2" 2>/dev/null ||
            cp -RPT --remove-destination --preserve=mode,timestamps "$1" "$2"
    else
        mv -fT "$1" "$2"
    fi
}

case $to in /*) ;; *) to=./$to ;; esac
# Root could move a file over /dev/null or /dev/stdout.
if [ -e "$to" ] && [ ! -d "$to" ] && { [ ! -f "$to" ] || is_own_stream "$to"; }; then
    fail "$to is no ordinary file; for a stream, use: vfloom ssh GUEST cat"
fi
if [ "$pattern" = . ] && [ ! -d "$to" ]; then mkdir "$to" || exit; fi
bare=${to%"${to##*[!/]}"}
if [ -d "$to" ]; then folder=$to; else folder=${bare%/*}; fi
draft=$(mktemp -u .vfloom-cp.XXXXXXXX) && draft=$folder/$draft || exit
mkdir -m 700 "$draft" || exit
trap 'find "$draft" -type d -exec chmod u+rwx {} +; rm -rf "$draft"' EXIT
trap 'exit 1' HUP INT TERM
extract || exit

# shellcheck disable=SC2086 # the pattern is to be expanded
if [ -z "${pattern#.}" ]; then set -- "$draft"/* "$draft"/.[!.]* "$draft"/..?*
elif [ -e "$draft/$pattern" ]; then set -- "$draft/$pattern"
else set -- "$draft"/$pattern; fi
count=0
for from; do if is_there "$from"; then count=$((count + 1)); fi; done
[ $count != 0 ] || [ "$pattern" = . ] || fail 'nothing of that name arrived'
for from; do
    is_there "$from" || continue
    if [ "$folder" = "$to" ]; then path=$to/${from##*/}
    elif [ $count = 1 ] && { [ "$bare" = "$to" ] || [ -d "$from" ]; }; then path=$to
    else fail "$to is not a folder"; fi
    put "$from" "$path" || exit
done
