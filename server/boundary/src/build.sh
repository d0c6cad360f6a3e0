#!/bin/sh
# Builds the library as a drop-in for the C one. Ferry wrote this folder, and writes it again.
#
#   sh capi/ferry/build.sh DIR [ARCHIVE]
#
# It writes DIR/lib and DIR/include, and needs cargo, cc and ar. ARCHIVE is the static library of
# capi/, if that has been built already. CC, CFLAGS and LDFLAGS replace their defaults below.
set -eu
@NAMES@

mkdir -p "${1:?name a folder to write to}/lib"
out=$(cd "$1" && pwd)
here=$(cd "$(dirname "$0")" && pwd)
archive=${2-}
if [ -z "$archive" ]; then
    built=$(cargo rustc --release --lib --crate-type staticlib --message-format json-render-diagnostics \
        --manifest-path "$here/../Cargo.toml")
    archive=$(printf '%s\n' "$built" | sed -n 's/.*"filenames":\["\([^"]*\.a\)".*/\1/p' | tail -n 1)
fi
static=$out/lib/lib$name.a
cp "$archive" "$static"
cp -R "$here/include" "$out"
cp -R "$here/pkgconfig" "$out/lib"

# Rust cannot define a function that takes `...`, so each of those is a few lines of C.
cd "$here/../.."
for source in capi/*.c capi/src/*.c; do
    [ -f "$source" ] || continue
    object=$out/lib/$(basename "$source" .c).o
    # shellcheck disable=SC2086
    ${CC-cc} ${CFLAGS--O2} -fPIC -I "$here/include" -c "$source" -o "$object"
    # A plugin for another LLVM than Rust's would drop the standard library from the index.
    ar rs --plugin /dev/null "$static" "$object"
    rm "$object"
done

# shellcheck disable=SC2086
${CC-cc} -shared -static-libgcc -o "$out/lib/$soname" -Xlinker -soname -Xlinker "$soname" \
    -Wl,--version-script=capi/ferry/exports.map -Wl,--gc-sections \
    -Wl,--whole-archive "$static" -Wl,--no-whole-archive \
    ${LDFLAGS--Wl,-z,defs -Wl,--strip-debug} -Wl,--as-needed -lpthread -ldl -lm
[ "$soname" = "lib$name.so" ] || ln -sf "$soname" "$out/lib/lib$name.so"
