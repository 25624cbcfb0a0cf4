# shellcheck shell=bash
# Completion for clocktick and vtl. clocktick itself knows the words: see src/cli/help/completion.h.

_clocktick() {
    local program=${1/#\~\//$HOME/} answer word
    [[ ${program##*/} == vtl ]] && program=${program%vtl}clocktick
    local line=${COMP_LINE:0:COMP_POINT}
    mapfile -t answer < <("$program" help --complete "$line" -- "$2" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    programs)
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$2")
        ;;
    words)
        for word in "${answer[@]:1}"; do
            # Outside quotes, a name must not be able to mean anything to the shell.
            if [[ ${line%"$2"} != *\' && $word == *[^[:alnum:]_.,:=/@+-]* ]]; then
                [[ ${line%"$2"} == *\" && $word != *[\$\`\"\\!]* ]] || printf -v word %q "$word"
            elif [[ $word == *\'* ]]; then
                continue
            fi
            COMPREPLY+=("$word")
        done
        [[ ${COMPREPLY[0]-} == *= ]] && compopt -o nospace
        ;;
    esac
    return 0
}

complete -F _clocktick clocktick vtl
