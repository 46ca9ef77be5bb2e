#compdef wraptrace

# Sets verbs, and for the verb $1: flags (as _arguments takes them), leading (the words of the
# first operands), files_follow and ends_flags_early.
_wraptrace_verb() {
    : @ZSH_VERBS@
}

# Completes a word of the kind $1. The choices follow.
_wraptrace_word() {
    local expl
    case $1 in
    file) _files ;;
    directory) _directories ;;
    command) if ((CURRENT == 1)); then _command_names -e; else _normal; fi ;;
    pid) _wanted processes expl pid compadd /proc/<->(N:t) ;; # _pids lists only this terminal's
    pid_or_file) _alternative 'processes:pid:{_wraptrace_word pid}' 'files:file:_files' ;;
    choice) _wanted values expl value compadd -- "${@:2}" ;;
    text) _message -e values value ;;
    esac
}

_wraptrace() {
    local -a verbs flags leading operands early
    local files_follow ends_flags_early word
    if ! _wraptrace_verb "$words[2]" || ((CURRENT == 2)); then
        if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then
            _wraptrace_word choice --help --version
        else
            { ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]] } &&
                _describe verb verbs
        fi
        return
    fi

    shift words
    ((CURRENT--))
    if [[ $leading[1] == command ]]; then
        operands=('(-)*:::command:{_wraptrace_word command}')
    else
        for word in $leading; do
            operands+=(":${word%% *}:{_wraptrace_word $word}")
        done
        if [[ -z $files_follow || $words[CURRENT-1] == $files_follow ]]; then
            operands+=('*:file:_files')
        fi
    fi
    ((ends_flags_early)) && early=(-A '-*')
    _arguments -s -S $early : $flags $operands
}

_wraptrace "$@"
