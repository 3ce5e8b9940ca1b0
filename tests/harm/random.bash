# Seeded choices that are the same in every release of bash. They set variables, since a subshell would lose the state.
# shellcheck disable=SC2034

# reseed SEED NUMBER
reseed() {
    random_state=$((($1 * 1000003 + $2) & 0x7fffffff))
}

# roll COUNT   Sets $rolled, from 0 to COUNT - 1.
roll() {
    random_state=$(((random_state * 1103515245 + 12345) & 0x7fffffff))
    rolled=$(((random_state ^ random_state >> 15) * 1540483477 >> 24 & 0xffffff))
    rolled=$((rolled % $1))
}

# pick CHOICE...   Sets $picked.
pick() {
    roll $#
    shift "$rolled"
    picked=$1
}

# chance PERCENT
chance() {
    roll 100
    ((rolled < $1))
}
