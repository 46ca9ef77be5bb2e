# Completion of wraptrace for bash. It works without the bash-completion package too.
# shellcheck shell=bash

# Sets verbs, and for the verb $1: flags (each with the word that it takes), leading (the words of
# the first operands), files_follow and ends_flags_early.
_wraptrace_verb() {
    : @BASH_VERBS@
}

# Completes $1 as a word of the kind $2. The choices follow.
_wraptrace_word() {
    local current=$1 kind=$2 choices=("${@:3}")
    case $kind in
    file) compopt -o default ;;
    directory) compopt -o dirnames ;;
    command)
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
        ;;
    pid_or_file)
        compopt -o default # for a word that begins no pid
        ;&
    pid)
        choices=(/proc/[0-9]*)
        choices=("${choices[@]#/proc/}")
        ;&
    choice) mapfile -t COMPREPLY < <(compgen -W "${choices[*]}" -- "$current") ;;
    esac
}

# Bash also splits words at = and :. This joins them again. It sets `words` to the arguments up to
# the cursor, and `starts` to the index of each in COMP_WORDS.
_wraptrace_split() {
    local line=${COMP_LINE:0:COMP_POINT} i piece
    for ((i = 0; i <= COMP_CWORD; i++)); do
        if ((i == 0)) || [[ $line == [[:space:]]* ]]; then
            line=${line#"${line%%[![:space:]]*}"}
            words+=('')
            starts+=("$i")
        fi
        piece=${line:0:${#COMP_WORDS[i]}}
        words[-1]+=$piece
        line=${line:${#piece}}
    done
}

# Sets `operands` to the indexes of the operands before the cursor, `takes_flags` to whether flags
# may still come, and `wanted` to the kind of value that a preceding flag needs.
_wraptrace_parse() {
    local i
    for ((i = 2; i < ${#words[@]} - 1; i++)); do
        if [[ $wanted ]]; then
            wanted=
        elif ((takes_flags)) && [[ ${words[i]} == -- ]]; then
            takes_flags=0
        elif ((takes_flags)) && [[ ${words[i]} == -?* ]]; then
            wanted=${flags[${words[i]}]-}
        else
            operands+=("$i")
            ((ends_flags_early)) && takes_flags=0
        fi
    done
}

_wraptrace() {
    local -A flags=()
    local words=() starts=() verbs=() leading=() operands=() word=()
    local files_follow='' ends_flags_early=0 takes_flags=1 wanted=''
    COMPREPLY=()
    _wraptrace_split
    local current=${words[-1]} count=${#words[@]}
    if ! _wraptrace_verb "${words[1]-}" || ((count == 2)); then
        if ((count == 2)) && [[ $current == -* ]]; then
            _wraptrace_word "$current" choice --help --version
        elif ((count == 2)) || [[ $count == 3 && ${words[1]} == help ]]; then
            _wraptrace_word "$current" choice "${verbs[@]}"
        fi
        return 0
    fi

    _wraptrace_parse
    if [[ $wanted ]]; then
        :
    elif ((takes_flags)) && [[ $current == --*=* ]]; then
        wanted=${flags[${current%%=*}]-text}
        current=${current#*=}
    elif ((takes_flags)) && [[ $current == -* ]]; then
        wanted="choice ${!flags[*]}"
    elif ((${#operands[@]} < ${#leading[@]})); then
        wanted=${leading[${#operands[@]}]}
    elif [[ ${leading[0]-} == command ]] && declare -F _command_offset >/dev/null; then
        _command_offset "${starts[operands[0]]}"
        return
    elif [[ ! $files_follow || ${words[-2]} == "$files_follow" ]]; then
        wanted='file'
    fi
    read -ra word <<<"${wanted:-text}"
    _wraptrace_word "$current" "${word[@]}"
}

complete -F _wraptrace wraptrace
