# Completion of wraptrace for fish. At the end, each verb gets its rules and these variables:
# __wraptrace_flags_VERB (as argparse takes them), __wraptrace_leading_VERB (the words of the first
# operands) and perhaps __wraptrace_files_follow_VERB.

# Prints the candidates for a word of the given kind. The choices follow.
function __wraptrace_word --argument-names kind
    set -l current (commandline -ct | string replace -r -- '^--[^=]*=' '')
    switch $kind
        case file
            # A command without rules gets fish's own completion of files.
            complete -C "__wraptrace_no_such_command $current"
        case directory
            __fish_complete_directories "$current"
        case command
            complete -C "$current"
        case pid
            __fish_complete_pids
        case pid_or_file
            __wraptrace_word pid
            __wraptrace_word file
        case choice
            printf '%s\n' $argv[2..]
    end
end

function __wraptrace_wants_verb
    set -l words (commandline -opc)
    test (count $words) = 1; or test "$words[2..]" = help
end

# Prints the operands before the cursor. Fails without a verb, or if a flag waits for its value.
function __wraptrace_operands
    set -l words (commandline -opc)
    set -l flags __wraptrace_flags_(string escape --style=var -- "$words[2]")
    set -q $flags; and argparse $$flags -- $words[3..] 2>/dev/null; or return
    string escape -- $argv
    return 0
end

function __wraptrace_takes_flags --argument-names verb
    set -l words (commandline -opc)
    set -l flags __wraptrace_flags_$verb
    test "$words[2]" = $verb; and not contains -- -- $words; or return
    not contains -- --stop-nonopt $$flags; or not count (__wraptrace_operands) >/dev/null
end

function __wraptrace_operand
    set -l operands (__wraptrace_operands); or return
    set -l verb (commandline -opc)[2]
    set -l leading __wraptrace_leading_$verb
    set leading $$leading
    set -l files_follow __wraptrace_files_follow_$verb
    set -l place (math (count $operands) + 1)
    if set -q leading[$place]
        __wraptrace_word (string split ' ' $leading[$place])
    else if test "$leading[1]" = command
        set -l current (commandline -ct)
        complete -C "$operands $current"
    else if not set -q $files_follow; or test "$operands[-1]" = $$files_follow
        __wraptrace_word file
    end
end

complete -c wraptrace -f -a '(__wraptrace_operand)'
complete -c wraptrace -n 'test (count (commandline -opc)) = 1' -l help -d 'list the verbs'
complete -c wraptrace -n 'test (count (commandline -opc)) = 1' -l version -d 'print the version'
# @FISH_VERBS@
