# bash completion for stacktop. The options and formats are read from `stacktop --help`.

_stacktop_values() {
    case $1 in
    pid) ps -e -o pid= ;;
    tid) ps -eL -o tid= ;;
    name) ps -e -o comm= ;;
    user) compgen -u ;;
    unwind) printf '%s\n' auto dwarf fp none ;;
    format) "$2" --help | awk 'found { print $1 } /^Formats/ { found = 1 }' ;;
    event) "$2" --list-events | awk '!/^#/ { print $1 }' ;;
    esac 2>/dev/null
}

_stacktop() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split program=${1/#\~/$HOME} line i
    _init_completion -s -n : || return
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            _command_offset $((i + 1))
            return
        fi
    done

    local options=(--) option='^  ((-[[:alpha:]]), )?--([a-z-]+) ?([A-Z]*)'
    while IFS= read -r line; do
        [[ $line =~ $option ]] || continue
        local short=${BASH_REMATCH[2]} long=${BASH_REMATCH[3]} value=${BASH_REMATCH[4]}
        options+=("--$long")
        [[ $value && ($prev == "--$long" || $prev == "$short") ]] || continue
        if [[ $value == FILE || $value == PATH ]]; then
            _filedir
            return
        fi
        # Any user can choose a process's name, so these words are quoted and never expanded.
        while read -r line; do
            [[ $line != "$cur"* ]] || printf -v "COMPREPLY[${#COMPREPLY[@]}]" %q "$line"
        done < <(_stacktop_values "$long" "$program")
        __ltrim_colon_completions "$cur"
        return
    done < <("$program" --help 2>/dev/null)
    mapfile -t COMPREPLY < <(compgen -W "${options[*]}" -- "$cur")
}

complete -F _stacktop stacktop
