# Turns the manual's Markdown into one man page. A table's rows become tagged paragraphs.
# usage: awk -v page=NAME.SECTION -v version=V -v day=DATE -f roff.awk FILE.md...

function swap(text, from, to,    at, done) {
    for (done = ""; (at = index(text, from)) > 0; text = substr(text, at + length(from)))
        done = done substr(text, 1, at - 1) to
    return done text
}

function escaped(text) {
    text = swap(swap(swap(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq")
    return text ~ /^\./ ? "\\&" text : text
}

# A mark may open on one line and close on the next.
function styled(text, mark,    at, done) {
    for (done = ""; (at = index(text, mark)) > 0; text = substr(text, at + length(mark)))
        done = done substr(text, 1, at - 1) ((is_open[mark] = !is_open[mark]) ? "\\fB" : "\\fR")
    return done text
}

function inline(text,    link) {
    while (match(text, /\[[^]]*\]\([^)]*\)/)) {
        link = substr(text, RSTART + 1, RLENGTH - 1)
        text = substr(text, 1, RSTART - 1) substr(link, 1, index(link, "](") - 1) substr(text, RSTART + RLENGTH)
    }
    sub(/^ +/, "", text)
    sub(/ +$/, "", text)
    return styled(styled(escaped(swap(text, "\001", "|")), "`"), "**")
}

BEGIN {
    name = substr(page, 1, length(page) - 2)
    print ".TH " toupper(name) " " substr(page, length(page)) " " day " \"slurm-cryo " version "\""
    print ".ad l\n.nh"
}

/^```/ { is_code = !is_code; print is_code ? ".PP\n.EX" : ".EE"; next }
is_code { print escaped($0); next }
/^\|[-| ]*$/ { next }
/^\|/ {
    count = split(swap($0, "\\|", "\001"), cells, "|")
    if (!in_table++) {
        for (i = 2; i < count; i++) heads[i] = inline(cells[i])
        next
    }
    print ".TP\n" inline(cells[2])
    for (i = 3; i < count; i++)
        if (cells[i] ~ /[^ ]/) print (i > 3 ? ".br\n" : "") (count > 4 && heads[i] != "Meaning" ? heads[i] ": " : "") inline(cells[i])
    next
}
{ in_table = 0 }
/^$/ { needs_break = 1; next }
/^# / { print ".SH \"" toupper(substr($0, 3)) "\""; needs_break = 0; next }
/^##+ / { sub(/^#+ /, ""); print ".SS " inline($0); needs_break = 0; next }
/^- / { print ".IP \\(bu 2\n" inline(substr($0, 3)); needs_break = 0; next }
{ print (needs_break ? ".PP\n" : "") inline($0); needs_break = 0 }
