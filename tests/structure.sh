#!/bin/bash
# usage: structure.sh BUILD   Checks the rules of docs/architecture.md against the source and the objects in BUILD.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")/.."
export LC_ALL=C
mapfile -t files < <(find lib job_submit spank cmd -name '*.[ch]' | sort)
mapfile -t sources < <(printf '%s\n' "${files[@]}" | grep '\.c$')

# A folder of lib/ includes only those before it. All but the last are pure.
LAYERS=(util options apps config gpu placement judge protocol filter step report slurm io)
# What pure code may call, besides other pure code: memory, strings, formatting, and JSON in memory.
PURE='(__)?(v?snprintf|v?asprintf|str[a-z_]+|stp[a-z]+|mem[a-z]+|argz_next|(c|m|re)alloc(array)?|free|qsort(_r)?|bsearch|fnmatch'
PURE+='|reg(comp|exec|free|error)|to(lower|upper)|gmtime_r|ctype_.*|errno_location|stack_chk_fail|popcount.i2|isoc.._(sscanf|strto[a-z]+)'
PURE+='|json_(object|array|string|integer|real|number|true|false|null|pack|unpack|deep_copy|delete|equal|loads|loadb|dumps|dumpb|dump_callback).*'
PURE+=')(_chk)?|_GLOBAL_OFFSET_TABLE_'

# symbols SOURCE NM-OPTION...
symbols() {
    nm --format=just-symbols "${@:2}" "$build/${1%.c}.o"
}

files_without_a_purpose() {
    for file in "${files[@]}"; do
        head -n 1 "$file" | grep -q '^/\*' || echo "$file does not open with a comment that says what it is for"
    done
}

includes_against_the_layers() {
    local allowed=''
    for layer in "${LAYERS[@]}"; do
        allowed+="${allowed:+|}$layer"
        grep -rE '#include "' "lib/$layer" | grep -vE "#include \"($allowed)/" | sed 's/$/ breaks the order of lib\/'"'"'s folders/'
    done
    find lib -mindepth 1 -maxdepth 1 | grep -vxE "lib/($allowed)" | sed 's/$/ is not in the list of folders/'
    grep -rE '#include "(\.\./)+(job_submit|spank|cmd|cryo)' job_submit spank cmd | sed 's/$/ reaches into another program/'
}

io_in_pure_code() {
    local pure defined allowed
    mapfile -t pure < <(printf '%s\n' "${sources[@]}" | grep '^lib/' | grep -v '^lib/io/')
    defined=$(for file in "${pure[@]}"; do symbols "$file" --defined-only --extern-only; done)
    for file in "${pure[@]}"; do
        allowed=$PURE
        if grep -q open_memstream "$file"; then allowed+='|open_memstream|(__)?fprintf(_chk)?|fclose'; fi # a stream in memory
        symbols "$file" --undefined-only | grep -vxF "$defined" | grep -vxE "$allowed" | sed "s,^,$file is to be pure\, but calls ,"
    done
}

names_defined_twice() {
    {
        for file in "${sources[@]}"; do symbols "$file" --defined-only --extern-only; done | grep '^cryo_'
        grep -ohP '\b(struct|enum|union) \Kcryo_\w+(?= \{)' "${files[@]}" | sed 's/^/the type /'
        for file in "${files[@]}"; do grep -oP '^(#define |    )\KCRYO_[A-Z0-9_]+(?=( =|,( +/\*.*)?$))|^#define \KCRYO_\w+' "$file" | sort -u; done
    } | sort | uniq -d | sed 's/$/ is defined twice/'
}

plumbing_outside_its_home() {
    grep -lE 'CRYO_SLURM_SINCE|SLURM_VERSION_NUM\(|^#(if|elif) .*(SLURM|CRYO_)|"2[2-9]\.(02|05|11)"' "${files[@]}" | grep -v '^lib/slurm/' | sed 's/$/ tests the Slurm release outside lib\/slurm/'
    for file in "${sources[@]}"; do
        symbols "$file" --undefined-only | grep -xE 'v?fork|posix_spawnp?|popen|system' | sed "s,^,$file does not use cryo_spawn\, but ,"
    done | grep -v '^lib/io/spawn.c '
    grep -lE '"SLURM_CRYO_|CRYO_ENV_PREFIX "' "${files[@]}" | grep -v '^lib/protocol/' | sed 's/$/ names a variable outside lib\/protocol/'
}

# unlisted_files HEADING BINARY...   Each source file in those binaries, or its folder, must stand under that heading.
unlisted_files() {
    local listed
    listed=$(sed -n "/^## $1/,/^## /p" docs/architecture.md | grep -oP '\x60[^\x60]+\x60' | tr -d '\140')
    (cd "$build" && readelf --debug-dump=info --dwarf-depth=1 "${@:2}") | grep -oP 'DW_AT_name.* \K(lib|cmd|spank|job_submit)/\S+' | sort -u |
        while read -r file; do
            grep -qxF -e "$file" -e "${file%/*}/" <<<"$listed" || echo "$file is missing from \"$1\" in docs/architecture.md"
        done
}

for source in "${sources[@]}"; do
    test -f "$build/${source%.c}.o" || { echo "$source is not built in $build" >&2 && exit 2; }
done
set +e # grep fails when all is well
faults=$(
    files_without_a_purpose
    includes_against_the_layers
    io_in_pure_code
    names_defined_twice
    plumbing_outside_its_home
    unlisted_files 'What runs in slurmctld' job_submit_cryo.so
    unlisted_files 'What runs as root' spank_cryo.so cryo_stepd.so cryo-machine
)
test -z "$faults" || { echo "$faults" >&2 && exit 1; }
