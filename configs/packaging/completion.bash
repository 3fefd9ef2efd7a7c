# Bash completion for tracesweep and tracesweep-mpi. Flags come from --help, so they stay current.
_tracesweep() {
    local program=${1/#\~/$HOME} current=${COMP_WORDS[COMP_CWORD]}
    local previous=${COMP_WORDS[COMP_CWORD - 1]} words=
    if [[ $current == = ]]; then
        current=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if [[ $previous == --format ]]; then
        words='csv json perfetto otf2 massif-json'
    elif [[ $previous == --io ]]; then
        words='auto mmap read'
    elif [[ $current == -* ]]; then
        words=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null |
            sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')
    elif [[ $COMP_CWORD == 1 && $program == *-mpi ]]; then
        words=analyze
    elif [[ $COMP_CWORD == 1 ]]; then
        words=$("$program" --help 2>/dev/null | sed -nE 's/^  ([a-z]+) .*/\1/p')
    fi
    # With no match, bash goes on to file names.
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _tracesweep tracesweep tracesweep-mpi
