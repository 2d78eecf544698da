#compdef stacktop
# The options and formats are read from `stacktop --help`.

local program=${~words[1]} line action option
local -a specs found match mbegin mend
local help="$($program --help 2>/dev/null)"
local -i dashes=${words[(i)--]}

if (( dashes < CURRENT )); then
    shift $dashes words
    (( CURRENT -= dashes ))
    _normal
    return
fi

_stacktop_events() {
    compadd "$@" -- ${(f)"$($program --list-events 2>/dev/null | awk '!/^#/ { print $1 }')"}
}

# A description that does not fit beside its option is on the next line.
for line in ${(f)help//$'\n   '/   }; do
    [[ $line == (#b)'  '(-?', '|)--([a-z-]##)' '([^ ]#)' '#(*) ]] || continue
    found=("$match[@]")
    case $found[2]:$found[3] in
    *:FILE) action=_files ;;
    cgroup:*) action='_files -/ -W /sys/fs/cgroup' ;;
    pid:*) action=_pids ;;
    name:*) action=' _process_names -a' ;;
    user:*) action=_users ;;
    event:*) action=_stacktop_events ;;
    unwind:*) action='(auto dwarf fp none)' ;;
    format:*) action="($(awk 'found { printf "%s ", $1 } /^Formats/ { found = 1 }' <<<$help))" ;;
    *) action=' ' ;;
    esac
    for option in ${found[1]%, } --$found[2]; do
        specs+=("*${option}[${found[4]}]${found[3]:+:${found[3]//:/\\:}:$action}")
    done
done
_arguments -s $specs
