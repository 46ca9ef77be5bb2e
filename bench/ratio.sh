# shellcheck shell=bash
# ratio DIRECTORY A B: over the rounds, each of which has added a time to the files A and B.
ratio() {
    paste "$1/$2" "$1/$3" | awk '{ printf "%.6f\n", $1 / $2 }' | sort -n |
        awk -v name="$2 / $3" '{ all[NR] = $1 } END {
            printf "%-18s median %.4f, quartiles %.4f to %.4f, range %.4f to %.4f\n", name,
                all[int((NR + 1) / 2)], all[int((NR + 3) / 4)], all[int((3 * NR + 3) / 4)], all[1], all[NR] }'
}
